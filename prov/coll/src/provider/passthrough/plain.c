/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of CQs and counters in a domain without FI_COLLECTIVE. */
#include "provider/passthrough/plain.h"

static struct fid_cq *lower_cq(struct fid_cq *cq)
{
	return coll_wrapper(cq, coll_cq)->lower;
}

static ssize_t cq_read(struct fid_cq *cq, void *buf, size_t count)
{
	return fi_cq_read(lower_cq(cq), buf, count);
}

static ssize_t cq_readfrom(struct fid_cq *cq, void *buf, size_t count, fi_addr_t *sources)
{
	return fi_cq_readfrom(lower_cq(cq), buf, count, sources);
}

static ssize_t cq_readerr(struct fid_cq *cq, struct fi_cq_err_entry *buf, uint64_t flags)
{
	return lower_cq(cq)->ops->readerr(lower_cq(cq), buf, flags);
}

static ssize_t cq_sread(struct fid_cq *cq, void *buf, size_t count, const void *cond, int timeout)
{
	return fi_cq_sread(lower_cq(cq), buf, count, cond, timeout);
}

static ssize_t cq_sreadfrom(struct fid_cq *cq, void *buf, size_t count, fi_addr_t *sources,
			    const void *cond, int timeout)
{
	return fi_cq_sreadfrom(lower_cq(cq), buf, count, sources, cond, timeout);
}

static int cq_signal(struct fid_cq *cq)
{
	return fi_cq_signal(lower_cq(cq));
}

static const char *cq_strerror(struct fid_cq *cq, int prov_errno, const void *err_data, char *buf,
			       size_t len)
{
	return fi_cq_strerror(lower_cq(cq), prov_errno, err_data, buf, len);
}

struct fi_ops_cq coll_plain_cq_ops = {
	.size = sizeof(struct fi_ops_cq),
	.read = cq_read,
	.readfrom = cq_readfrom,
	.readerr = cq_readerr,
	.sread = cq_sread,
	.sreadfrom = cq_sreadfrom,
	.signal = cq_signal,
	.strerror = cq_strerror,
};

static struct fid_cntr *lower_cntr(struct fid_cntr *cntr)
{
	return coll_wrapper(cntr, coll_cntr)->lower;
}

static uint64_t cntr_read(struct fid_cntr *cntr)
{
	return fi_cntr_read(lower_cntr(cntr));
}

static uint64_t cntr_readerr(struct fid_cntr *cntr)
{
	return fi_cntr_readerr(lower_cntr(cntr));
}

static int cntr_add(struct fid_cntr *cntr, uint64_t value)
{
	return fi_cntr_add(lower_cntr(cntr), value);
}

static int cntr_adderr(struct fid_cntr *cntr, uint64_t value)
{
	return fi_cntr_adderr(lower_cntr(cntr), value);
}

static int cntr_set(struct fid_cntr *cntr, uint64_t value)
{
	return fi_cntr_set(lower_cntr(cntr), value);
}

static int cntr_seterr(struct fid_cntr *cntr, uint64_t value)
{
	return fi_cntr_seterr(lower_cntr(cntr), value);
}

static int cntr_wait(struct fid_cntr *cntr, uint64_t threshold, int timeout)
{
	return fi_cntr_wait(lower_cntr(cntr), threshold, timeout);
}

struct fi_ops_cntr coll_plain_cntr_ops = {
	.size = sizeof(struct fi_ops_cntr),
	.read = cntr_read,
	.readerr = cntr_readerr,
	.add = cntr_add,
	.set = cntr_set,
	.wait = cntr_wait,
	.adderr = cntr_adderr,
	.seterr = cntr_seterr,
};
