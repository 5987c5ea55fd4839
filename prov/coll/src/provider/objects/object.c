/* SPDX-License-Identifier: BSD-2-Clause */
/* Life and pass-through of wrappers. */
#include "provider/objects/object.h"

#include <stdlib.h>

#include <rdma/fi_ext_coll.h>

void coll_object_init(struct coll_object *object, size_t fclass, struct fi_ops *ops, void *context,
		      struct fid *lower, struct coll_object *parent)
{
	*coll_object_fid(object) = (struct fid){ .fclass = fclass, .context = context, .ops = ops };
	object->lower = lower;
	object->parent = parent;
	if (parent)
		parent->users++;
}

bool coll_object_is_own(const struct fid *fid)
{
	return FI_CHECK_OP(fid->ops, struct fi_ops, tostr) && fid->ops->tostr == coll_object_tostr;
}

struct coll_object *coll_object_check(const struct fid *fid, size_t fclass)
{
	if (fid && coll_object_is_own(fid) && (!fclass || fid->fclass == fclass))
		return coll_object_of(fid);
	COLL_WARN(FI_LOG_CORE, "an object is NULL, of the wrong class, or another provider's");
	return NULL;
}

int coll_object_check_unused(struct coll_object *object)
{
	long users = object->users;

	return users ? COLL_REFUSE(FI_EBUSY, FI_LOG_CORE,
				   "cannot close an object that %ld open ones use", users)
		     : 0;
}

int coll_object_close(struct coll_object *object)
{
	int ret = coll_object_check_unused(object);

	if (!ret && object->lower)
		ret = fi_close(object->lower);
	if (!ret && object->parent)
		object->parent->users--;
	return ret;
}

int coll_object_destroy(struct fid *fid)
{
	int ret = coll_object_close(coll_object_of(fid));

	if (!ret)
		free(coll_object_of(fid));
	return ret;
}

int coll_object_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct coll_object *bound = coll_object_check(other, 0);
	struct fid *lower = coll_object_of(fid)->lower;

	if (!bound)
		return -FI_EINVAL;
	if (!lower || !lower->ops->bind || !bound->lower)
		return -FI_ENOSYS;
	return lower->ops->bind(lower, bound->lower, flags);
}

int coll_object_control(struct fid *fid, int command, void *arg)
{
	struct fid *lower = coll_object_of(fid)->lower;

	if (command == FI_COLL_GET_LOWER_FID && lower && arg) {
		*(struct fid **) arg = lower;
		return 0;
	}
	return lower && lower->ops->control ? fi_control(lower, command, arg) : -FI_ENOSYS;
}

int coll_object_ops_set(struct fid *fid, const char *name, uint64_t flags, void *ops, void *context)
{
	struct fid *lower = coll_object_of(fid)->lower;

	return lower ? fi_set_ops(lower, name, flags, ops, context) : -FI_ENOSYS;
}

int coll_object_tostr(const struct fid *fid, char *buf, size_t len)
{
	struct fid *lower = coll_object_of(fid)->lower;

	return lower && FI_CHECK_OP(lower->ops, struct fi_ops, tostr)
		       ? lower->ops->tostr(lower, buf, len)
		       : -FI_ENOSYS;
}

bool coll_refs_has(const struct coll_refs *refs, const void *item)
{
	for (size_t i = 0; i < refs->count; i++) {
		if (refs->items[i] == item)
			return true;
	}
	return false;
}

int coll_refs_add(struct coll_refs *refs, void *item)
{
	void **items;

	if (coll_refs_has(refs, item))
		return 0;
	items = realloc(refs->items, (refs->count + 1) * sizeof(void *));
	if (!items)
		return -FI_ENOMEM;
	refs->items = items;
	items[refs->count++] = item;
	return 0;
}

void coll_refs_remove(struct coll_refs *refs, const void *item)
{
	for (size_t i = 0; i < refs->count; i++) {
		if (refs->items[i] == item)
			refs->items[i] = refs->items[--refs->count];
	}
	if (!refs->count) {
		free(refs->items);
		refs->items = NULL;
	}
}
