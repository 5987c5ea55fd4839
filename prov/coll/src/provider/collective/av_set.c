/* SPDX-License-Identifier: BSD-2-Clause */
/* Address sets. */
#include "provider/collective/av_set.h"

#include "provider/objects/extensions.h"
#include "provider/objects/lock.h"

/* These only hint at the collectives that will be used. */
#define SET_FLAGS                                                                               \
	(FI_UNIVERSE | FI_BARRIER_SET | FI_BROADCAST_SET | FI_ALLTOALL_SET | FI_ALLREDUCE_SET | \
	 FI_ALLGATHER_SET | FI_REDUCE_SCATTER_SET | FI_REDUCE_SET | FI_SCATTER_SET |            \
	 FI_GATHER_SET)
/* Sets' addresses are unlike groups', and unlike any that a caller would make up. */
#define SET_ADDR_BASE (0x5e7ULL << 52)

enum change {
	UNION,
	INTERSECT,
	DIFF
};

static int combine(struct fid_av_set *fid, const struct fid_av_set *other_fid, enum change change)
{
	struct coll_av_set *set = coll_wrapper(fid, coll_av_set), *other;
	bool locked;
	int ret = 0;

	if (!coll_object_check((const struct fid *) other_fid, FI_CLASS_AV_SET))
		return -FI_EINVAL;
	other = coll_wrapper(other_fid, coll_av_set);
	if (other->av != set->av)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_AV, "the two sets are of different AVs");
	locked = coll_domain_enter(set->av->domain);
	if (change == UNION)
		ret = coll_set_union(&set->set, &other->set);
	else
		coll_set_filter(&set->set, &other->set, change == INTERSECT);
	coll_domain_leave(set->av->domain, locked);
	return ret;
}

static int set_union(struct fid_av_set *set, const struct fid_av_set *other)
{
	return combine(set, other, UNION);
}

static int set_intersect(struct fid_av_set *set, const struct fid_av_set *other)
{
	return combine(set, other, INTERSECT);
}

static int set_diff(struct fid_av_set *set, const struct fid_av_set *other)
{
	return combine(set, other, DIFF);
}

static int set_insert(struct fid_av_set *fid, fi_addr_t addr)
{
	struct coll_av_set *set = coll_wrapper(fid, coll_av_set);
	bool locked = coll_domain_enter(set->av->domain);
	int ret = coll_directory_find(&set->av->directory, addr)
			  ? coll_set_insert(&set->set, addr)
			  : COLL_REFUSE(FI_EINVAL, FI_LOG_AV, "address %llu is not in the AV",
					(unsigned long long) addr);

	coll_domain_leave(set->av->domain, locked);
	return ret;
}

static int set_remove(struct fid_av_set *fid, fi_addr_t addr)
{
	struct coll_av_set *set = coll_wrapper(fid, coll_av_set);
	bool locked = coll_domain_enter(set->av->domain);

	coll_set_remove(&set->set, addr);
	coll_domain_leave(set->av->domain, locked);
	return 0;
}

static int set_addr(struct fid_av_set *fid, fi_addr_t *addr)
{
	if (!addr)
		return COLL_REFUSE_NULL(FI_LOG_AV);
	*addr = coll_wrapper(fid, coll_av_set)->addr;
	return 0;
}

static int set_close(struct fid *fid)
{
	struct coll_av_set *set = coll_wrapper(fid, coll_av_set);
	bool locked = coll_domain_enter(set->av->domain);

	coll_list_remove(&set->entry);
	coll_domain_leave(set->av->domain, locked);
	coll_set_cleanup(&set->set);
	return coll_object_destroy(fid);
}

static struct fi_ops set_fid_ops = {
	COLL_FID_OPS,
	.close = set_close,
	.bind = coll_object_bind,
	.control = coll_object_control,
	.ops_open = coll_object_ops_open,
};

static struct fi_ops_av_set set_ops = {
	.size = sizeof(struct fi_ops_av_set),
	.set_union = set_union,
	.intersect = set_intersect,
	.diff = set_diff,
	.insert = set_insert,
	.remove = set_remove,
	.addr = set_addr,
};

static int check_attr(const struct fi_av_set_attr *attr)
{
	bool has_range = attr->start_addr != FI_ADDR_NOTAVAIL || attr->end_addr != FI_ADDR_NOTAVAIL;

	if (attr->flags & ~SET_FLAGS)
		return COLL_REFUSE(FI_EBADFLAGS, FI_LOG_AV, "unknown flags for a set");
	if (attr->comm_key_size && (!attr->comm_key || attr->comm_key_size > PTRDIFF_MAX / 2))
		return COLL_REFUSE(FI_EINVAL, FI_LOG_AV, "comm_key is NULL, or its size is absurd");
	if (has_range && !(attr->flags & FI_UNIVERSE) &&
	    (attr->start_addr > attr->end_addr || attr->end_addr == FI_ADDR_NOTAVAIL ||
	     !attr->stride))
		return COLL_REFUSE(
			FI_EINVAL, FI_LOG_AV,
			"a range needs start_addr <= end_addr and a stride; for an empty "
			"set, make both FI_ADDR_NOTAVAIL");
	return 0;
}

/* A map's addresses have no order that members share, so its universe keeps that of insertion. */
static int fill(struct coll_av_set *set, const struct fi_av_set_attr *attr)
{
	bool universe = attr->flags & FI_UNIVERSE;

	if (!universe && attr->start_addr == FI_ADDR_NOTAVAIL)
		return 0;
	for (struct coll_contact *at = set->av->directory.contacts; at; at = at->hh.next) {
		if ((universe || (at->key >= attr->start_addr && at->key <= attr->end_addr &&
				  (at->key - attr->start_addr) % attr->stride == 0)) &&
		    coll_set_insert(&set->set, at->key))
			return -FI_ENOMEM;
	}
	if (!universe || !set->av->is_map)
		coll_set_sort(&set->set);
	return 0;
}

int coll_av_set_open(struct fid_av *fid, struct fi_av_set_attr *attr, struct fid_av_set **opened,
		     void *context)
{
	static _Atomic fi_addr_t last_addr = SET_ADDR_BASE;
	struct coll_av *av = coll_wrapper(fid, coll_av);
	struct coll_av_set *set;
	bool locked;
	int ret;

	if (!av->domain->collective)
		return COLL_REFUSE(FI_ENOSYS, FI_LOG_AV, "sets need a domain with FI_COLLECTIVE");
	ret = attr && opened ? check_attr(attr) : COLL_REFUSE_NULL(FI_LOG_AV);
	if (ret)
		return ret;
	set = calloc(1, sizeof(*set) + attr->comm_key_size);
	if (!set)
		return -FI_ENOMEM;
	coll_object_init(&set->object, FI_CLASS_AV_SET, &set_fid_ops, context, NULL, &av->object);
	set->fid.ops = &set_ops;
	set->av = av;
	set->addr = ++last_addr;
	set->key_size = attr->comm_key_size;
	coll_copy(set->key, attr->comm_key, set->key_size);
	locked = coll_domain_enter(av->domain);
	coll_list_prepend(&av->sets, &set->entry);
	ret = fill(set, attr);
	coll_domain_leave(av->domain, locked);
	if (ret)
		set_close(&set->fid.fid);
	else
		*opened = &set->fid;
	return ret;
}
