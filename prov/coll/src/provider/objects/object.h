/* SPDX-License-Identifier: BSD-2-Clause */
/* What every wrapper of a lower object has in common. */
#ifndef COLL_OBJECT_H
#define COLL_OBJECT_H

#include <stdatomic.h>

#include "base/base.h"

/* It lies right before the fid that the caller sees. */
struct coll_object {
	struct fid *lower; /* NULL if the layer alone provides the object */
	struct coll_object *parent;
	/* Open objects that were made from it, or are bound to it. */
	_Atomic long users;
};

/* The start of a table of fi_ops; `tostr` is how the layer knows its own objects. */
#define COLL_FID_OPS \
	.size = sizeof(struct fi_ops), .tostr = coll_object_tostr, .ops_set = coll_object_ops_set

static inline struct coll_object *coll_object_of(const struct fid *fid)
{
	return (struct coll_object *) fid - 1;
}

static inline struct fid *coll_object_fid(struct coll_object *object)
{
	return (struct fid *) (object + 1);
}

void coll_object_init(struct coll_object *object, size_t fclass, struct fi_ops *ops, void *context,
		      struct fid *lower, struct coll_object *parent);
bool coll_object_is_own(const struct fid *fid);
/* NULL, with a warning, unless the fid is the layer's and of this class (or any, for 0). */
struct coll_object *coll_object_check(const struct fid *fid, size_t fclass);
/* -FI_EBUSY while it has users. */
int coll_object_check_unused(struct coll_object *object);
/* Closes the lower object and leaves the parent, unless it has users or the close fails. */
int coll_object_close(struct coll_object *object);
/* The close of an object that owns nothing else. */
int coll_object_destroy(struct fid *fid);

/* These pass through. */
int coll_object_bind(struct fid *fid, struct fid *other, uint64_t flags);
int coll_object_control(struct fid *fid, int command, void *arg);
int coll_object_ops_set(struct fid *fid, const char *name, uint64_t flags, void *ops,
			void *context);
int coll_object_tostr(const struct fid *fid, char *buf, size_t len);

/* A short array of pointers. A zeroed one is empty. */
struct coll_refs {
	void **items;
	size_t count;
};

/* Adding one that is there, or removing one that is not, changes nothing. */
int coll_refs_add(struct coll_refs *refs, void *item);
void coll_refs_remove(struct coll_refs *refs, const void *item);
bool coll_refs_has(const struct coll_refs *refs, const void *item);

#define COLL_REFUSE_NULL(subsystem) COLL_REFUSE(FI_EINVAL, subsystem, "an argument is NULL")

#endif
