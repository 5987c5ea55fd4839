/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A provider's own functions take its own objects, and the caller has only ours. So the caller gets
 * a table of the same layout, whose entries pass the lower object on. Every known function takes
 * its object first, and then at most five integers or pointers.
 */
#include "provider/objects/extensions.h"

typedef uintptr_t entry_fn(struct fid *fid, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
			   uintptr_t e);

enum extension {
	CXI_DOMAIN,
	CXI_COUNTER,
	EFA_DOMAIN,
	EFA_GDA,
	EXTENSIONS
};

/* All versions of cxi's are one table. */
static const char *const names[EXTENSIONS] = { "dom_ops_v1", "cxi_counter_ops", "efa domain ops",
					       "efa gda ops" };

/* A function may take an endpoint or a region of the domain that its table came from. */
static entry_fn *lower_entry(struct coll_object *object, enum extension extension, int index)
{
	size_t owner = extension == CXI_COUNTER ? FI_CLASS_CNTR : FI_CLASS_DOMAIN;
	entry_fn **table;

	while (object && coll_object_fid(object)->fclass != owner)
		object = object->parent;
	return !object || fi_open_ops(object->lower, names[extension], 0, (void **) &table, NULL)
		       ? NULL
		       : table[index];
}

#define DEFINE_ENTRY(extension, index)                                                       \
	static uintptr_t extension##_##index(struct fid *fid, uintptr_t a, uintptr_t b,      \
					     uintptr_t c, uintptr_t d, uintptr_t e)          \
	{                                                                                    \
		struct coll_object *object = coll_object_check(fid, 0);                      \
		entry_fn *entry = lower_entry(object, extension, index);                     \
                                                                                             \
		return entry ? entry(object->lower, a, b, c, d, e) : (uintptr_t) -FI_EINVAL; \
	}
#define TABLE_ENTRY(extension, index) [extension][index] = extension##_##index,

/* clang-format off */
#define ENTRIES(ENTRY) \
	ENTRY(CXI_DOMAIN, 0) ENTRY(CXI_DOMAIN, 1) ENTRY(CXI_DOMAIN, 2) ENTRY(CXI_DOMAIN, 3) \
	ENTRY(CXI_DOMAIN, 4) ENTRY(CXI_DOMAIN, 5) ENTRY(CXI_DOMAIN, 6) \
	ENTRY(CXI_COUNTER, 0) ENTRY(CXI_COUNTER, 1) \
	ENTRY(EFA_DOMAIN, 0) \
	ENTRY(EFA_GDA, 0) ENTRY(EFA_GDA, 1) ENTRY(EFA_GDA, 2) ENTRY(EFA_GDA, 4)

ENTRIES(DEFINE_ENTRY)

/* What these would open is the lower provider's, and could not be bound to an endpoint of ours. */
static uintptr_t open_nothing(struct fid *fid, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
			      uintptr_t e)
{
	return COLL_REFUSE(FI_ENOSYS, FI_LOG_CORE, "an extension cannot open objects under the layer");
}

static entry_fn *tables[EXTENSIONS][8] = {
	ENTRIES(TABLE_ENTRY) [EFA_GDA][3] = open_nothing, [EFA_GDA][5] = open_nothing
};
/* clang-format on */

int coll_object_ops_open(struct fid *fid, const char *name, uint64_t flags, void **ops,
			 void *context)
{
	struct fid *lower = coll_object_of(fid)->lower;
	int ret;

	if (!name || !ops)
		return COLL_REFUSE_NULL(FI_LOG_CORE);
	ret = lower && lower->ops->ops_open ? fi_open_ops(lower, name, flags, ops, context)
					    : -FI_ENOSYS;
	if (!strncmp(name, names[CXI_DOMAIN], strlen(names[CXI_DOMAIN]) - 1))
		name = names[CXI_DOMAIN];
	for (int extension = 0; !ret && extension < EXTENSIONS; extension++) {
		if (!strcmp(name, names[extension]))
			*ops = tables[extension];
	}
	return ret;
}
