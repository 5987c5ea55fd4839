/* SPDX-License-Identifier: BSD-2-Clause */
/* The strict provider's memory regions, which are bound to an endpoint and enabled before use. */
#include "strict.h"

/* Never reused, so that a closed region's descriptor cannot pass for a newer one's. */
static atomic_uintptr_t next_descriptor = 0xde5c0001;

static void register_through_cache(struct strict_domain *domain, const char *buf, size_t length)
{
	size_t room = sizeof(domain->cached) / sizeof(*domain->cached);

	if (length <= domain->settings.profile->unregistered_max)
		return;
	for (size_t i = 0; i < room; i++) {
		const char *start = domain->cached[i].iov_base;

		if (start && buf >= start && buf + length <= start + domain->cached[i].iov_len)
			return;
	}
	domain->cached[domain->cached_count++ % room] = (struct iovec){ (void *) buf, length };
	strict_counted.registrations++;
}

struct strict_region *strict_region_for(struct strict_ep *ep, void *desc, const void *buf,
					size_t length, uint64_t access)
{
	struct strict_region *region;

	if (!length)
		return NULL;
	if (!(ep->domain->mr_mode & FI_MR_LOCAL)) {
		register_through_cache(ep->domain, buf, length);
		return NULL;
	}
	strict_require(desc, "a buffer has no descriptor");
	DL_SEARCH_SCALAR(ep->domain->regions, region, fid.mem_desc, desc);
	strict_require(region, "a descriptor is not that of an open region of this domain");
	if (ep->domain->mr_mode & FI_MR_ENDPOINT) {
		strict_require(region->ep == ep, "a region is not bound to this endpoint");
		strict_require(region->enabled, "a region is not enabled");
	}
	strict_require((uintptr_t) buf >= region->start && (uintptr_t) buf + length <= region->end,
		       "a buffer lies outside its region");
	strict_require(region->access & access, "a region does not allow this access");
	return region;
}

static int region_bind(struct fid *fid, struct fid *target, uint64_t flags)
{
	struct strict_region *region = (struct strict_region *) fid;
	struct strict_ep *ep = (struct strict_ep *) target;
	bool fails;

	strict_require(target->fclass == FI_CLASS_EP && ep->domain == region->domain && !flags,
		       "a region may only be bound to an endpoint of its domain");
	strict_lock(region->domain);
	strict_require(!region->ep, "a region was bound twice");
	fails = strict_fails(region->domain);
	if (!fails)
		region->ep = ep;
	strict_unlock(region->domain);
	return fails ? -FI_ENOMEM : 0;
}

static int region_control(struct fid *fid, int command, void *argument)
{
	struct strict_region *region = (struct strict_region *) fid;

	if (command != FI_ENABLE)
		return -FI_ENOSYS;
	strict_lock(region->domain);
	strict_require(region->ep, "a region was enabled before it was bound");
	region->enabled = !strict_fails(region->domain);
	strict_unlock(region->domain);
	return region->enabled ? 0 : -FI_ENOMEM;
}

/*
 * Regions close before their endpoint, and sends cannot be cancelled. So one that is in use may
 * close, but only if the next thing that happens to its endpoint is that it closes too.
 */
static void strand_users(struct strict_region *region)
{
	struct strict_op *op;

	DL_FOREACH (region->ep->ops, op) {
		if (op->region == region) {
			op->region = NULL;
			op->ep->stranded = true;
		}
	}
}

static int region_close(struct fid *fid)
{
	struct strict_region *region = (struct strict_region *) fid;

	strict_lock(region->domain);
	if (region->ep)
		strand_users(region);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a list's sole item is its head */
	DL_DELETE(region->domain->regions, region);
	strict_unlock(region->domain);
	strict_close(region->domain, fid, NULL, "a region");
	return 0;
}

static struct fi_ops region_fi_ops = STRICT_FI_OPS(region_close, region_bind, region_control);

static int register_buffer(struct fid *fid, const void *buf, size_t length, uint64_t access,
			   uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **out,
			   void *context)
{
	struct strict_domain *domain = (struct strict_domain *) fid;
	struct strict_region *region, *same_key;

	strict_require(buf && length, "an empty buffer was registered");
	region = strict_open(domain, sizeof(*region), FI_CLASS_MR, &region_fi_ops, context);
	if (!region)
		return -FI_ENOMEM;
	strict_counted.registrations++;
	region->fid.mem_desc = (void *) next_descriptor++;
	region->fid.key = key;
	region->domain = domain;
	region->start = (uintptr_t) buf;
	region->end = region->start + length;
	region->access = access;

	strict_lock(domain);
	DL_SEARCH_SCALAR(domain->regions, same_key, fid.key, key);
	DL_APPEND(domain->regions, region);
	strict_unlock(domain);
	if (same_key) {
		region_close(&region->fid.fid);
		return -FI_ENOKEY;
	}
	*out = &region->fid;
	return 0;
}

static int register_vector(struct fid *fid, const struct iovec *iov, size_t count, uint64_t access,
			   uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **out,
			   void *context)
{
	strict_require(count == 1, "mr_iov_limit was exceeded");
	return register_buffer(fid, iov->iov_base, iov->iov_len, access, offset, key, flags, out,
			       context);
}

static int register_attr(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
			 struct fid_mr **out)
{
	return register_vector(fid, attr->mr_iov, attr->iov_count, attr->access, attr->offset,
			       attr->requested_key, flags, out, attr->context);
}

struct fi_ops_mr strict_mr_ops = {
	.size = sizeof(strict_mr_ops),
	.reg = register_buffer,
	.regv = register_vector,
	.regattr = register_attr,
};
