/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_query_collective. */
#include "provider/collective/query.h"

int coll_query_collective(struct fid_domain *domain, enum fi_collective_op collective,
			  struct fi_collective_attr *attr, uint64_t flags)
{
	struct coll_what what = { .kind = (enum fi_coll_kind) collective };
	bool reduces = collective == FI_ALLREDUCE || collective == FI_REDUCE ||
		       collective == FI_REDUCE_SCATTER;
	size_t size;

	if (!coll_wrapper(domain, coll_domain)->collective)
		return COLL_REFUSE(FI_ENOSYS, FI_LOG_DOMAIN, "the domain lacks FI_COLLECTIVE");
	if (!attr)
		return COLL_REFUSE_NULL(FI_LOG_DOMAIN);
	/* fi_collective(3) has this as a flag too, which asks about reduce_scatter. */
	if (flags && (flags != FI_SCATTER || !reduces))
		return COLL_REFUSE(FI_EBADFLAGS, FI_LOG_DOMAIN, "unknown flags for a query");
	if ((unsigned int) collective > FI_GATHER)
		return -FI_EOPNOTSUPP;
	what.datatype = attr->datatype;
	what.op = attr->op;
	if (coll_element_size(&what, &size))
		return -FI_EOPNOTSUPP;
	/* The count is one that works in a group of any size. */
	attr->datatype_attr.size = collective == FI_BARRIER ? 0 : size;
	attr->datatype_attr.count =
		collective == FI_BARRIER ? 0 : PTRDIFF_MAX / size / COLL_MAX_MEMBERS;
	attr->max_members = COLL_MAX_MEMBERS;
	attr->mode = 0;
	return 0;
}
