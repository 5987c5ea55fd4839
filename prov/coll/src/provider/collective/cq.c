/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading a CQ: every call comes to read_entries, but for the one that takes an error. */
#include "provider/collective/cq.h"

#include "provider/collective/cq_queue.h"
#include "provider/collective/drain.h"
#include "provider/objects/lock.h"
#include "provider/progress/poller.h"

/* A stream of collectives that are always ready must not starve the caller's own traffic. */
#define STARVATION_READS 64
#define STARVATION_MS 10

struct read_args {
	struct coll_cq *cq;
	void *buf;
	size_t count;
	fi_addr_t *sources;
};

static COLL_HOT ssize_t pop(struct coll_cq *cq, char *buf, size_t count, fi_addr_t *sources)
{
	size_t done = 0;

	for (; done < count && cq->head != cq->tail; done++, cq->head++) {
		const struct coll_cq_entry *entry = &cq->ring[cq->head & cq->mask];
		struct fi_cq_tagged_entry *out = (void *) (buf + done * cq->entry_size);

		if (coll_unlikely(entry->err))
			return done ? (ssize_t) done : -FI_EAVAIL;
		if (cq->entry_size == sizeof(struct fi_cq_entry))
			memcpy(out, entry, sizeof(struct fi_cq_entry));
		else
			memcpy(out, entry, cq->entry_size);
		if (sources)
			sources[done] = entry->src_addr;
	}
	return (ssize_t) done;
}

static ssize_t read_lower(struct coll_cq *cq, void *buf, size_t count, fi_addr_t *sources)
{
	size_t kept;
	ssize_t ret;

	do
		ret = coll_cq_read_lower(cq, buf, count, sources, &kept);
	while (ret > 0 && !(ret = (ssize_t) kept));
	/* An error, or with no room given, an entry: whose it is shows only once it is read. */
	if (coll_unlikely(ret == -FI_EAVAIL || !ret)) {
		coll_cq_drain(cq);
		ret = cq->head == cq->tail ? -FI_EAGAIN : pop(cq, buf, count, sources);
	}
	/* Traffic tends to come in bursts. */
	if (ret > 0)
		cq->poller.skips = UINT32_MAX / 2;
	return ret;
}

static COLL_COLD void feed_starved(struct coll_cq *cq)
{
	uint64_t now_ms = coll_now_ms();

	if (now_ms - cq->poller.polled_ms >= STARVATION_MS) {
		cq->poller.polled_ms = now_ms;
		coll_cq_drain(cq);
	}
}

static COLL_HOT ssize_t read_entries(struct coll_cq *cq, void *buf, size_t count,
				     fi_addr_t *sources, bool *moved)
{
	struct coll_poller *poller = &cq->poller;
	bool locked, yield = false;
	ssize_t ret = -FI_EAGAIN;

	if (coll_unlikely(count && !buf))
		return COLL_REFUSE_NULL(FI_LOG_CQ);
	locked = coll_domain_enter(poller->domain);
	*moved = cq->head == cq->tail && coll_poller_drive(poller);
	if (cq->head != cq->tail) {
		ret = pop(cq, buf, count, sources);
		poller->skips = 0;
		if (coll_unlikely(cq->head % STARVATION_READS == 0))
			feed_starved(cq);
	} else {
		struct coll_survey survey = coll_poller_survey(poller);

		if (coll_poller_lower_due(poller, &survey))
			ret = read_lower(cq, buf, count, sources);
		yield = ret == -FI_EAGAIN && coll_poller_should_yield(poller, &survey);
	}
	coll_domain_leave(poller->domain, locked);
	if (yield)
		sched_yield();

	return ret;
}

static ssize_t cq_read(struct fid_cq *fid, void *buf, size_t count)
{
	bool moved;

	return read_entries(coll_wrapper(fid, coll_cq), buf, count, NULL, &moved);
}

static ssize_t try_read(void *arg, bool *moved)
{
	struct read_args *args = arg;

	return read_entries(args->cq, args->buf, args->count, args->sources, moved);
}

static ssize_t cq_readfrom(struct fid_cq *fid, void *buf, size_t count, fi_addr_t *sources)
{
	struct read_args args = { coll_wrapper(fid, coll_cq), buf, count, sources };
	bool moved;

	return try_read(&args, &moved);
}

static ssize_t try_read_until_signaled(void *arg, bool *moved)
{
	struct read_args *args = arg;
	ssize_t ret = try_read(args, moved);

	return ret == -FI_EAGAIN && args->cq->signaled &&
			       atomic_exchange(&args->cq->signaled, false)
		       ? -FI_EINTR
		       : ret;
}

/* A threshold in `cond` is only a hint, by fi_cq(3). */
static ssize_t cq_sreadfrom(struct fid_cq *fid, void *buf, size_t count, fi_addr_t *sources,
			    const void *cond, int timeout)
{
	struct read_args args = { coll_wrapper(fid, coll_cq), buf, count, sources };
	ssize_t ret =
		coll_waiter_wait(&args.cq->poller.waiter, timeout, try_read_until_signaled, &args);

	return ret == -FI_EINTR ? -FI_EAGAIN : ret;
}

static ssize_t cq_sread(struct fid_cq *fid, void *buf, size_t count, const void *cond, int timeout)
{
	return cq_sreadfrom(fid, buf, count, NULL, cond, timeout);
}

static int cq_signal(struct fid_cq *fid)
{
	struct coll_cq *cq = coll_wrapper(fid, coll_cq);

	cq->signaled = true;
	cq->kicked = true;
	coll_waiter_kick(&cq->poller.waiter);
	/* The caller may be asleep on a wait object that is the lower provider's alone. */
	if (cq->poller.waiter.epoll_fd >= 0 && !cq->poller.waiter.lower_has_fd)
		fi_cq_signal(cq->lower);
	return 0;
}

static void pop_error(struct coll_cq *cq, struct coll_cq_entry *out)
{
	const struct coll_cq_entry *entry = &cq->ring[cq->head++ & cq->mask];
	uint32_t version = cq->poller.domain->fabric->fid.api_version;

	free(cq->lent_error);
	cq->lent_error = entry->err_data;
	memcpy(out, entry, offsetof(struct coll_cq_entry, err_data));
	coll_give_error_data(version, entry->err_data, entry->err_data_size,
			     entry->flags == FI_COLLECTIVE, &out->err_data, &out->err_data_size);
	if (version >= FI_VERSION(1, 20))
		out->src_addr = entry->src_addr;
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *buf, uint64_t flags)
{
	struct coll_cq *cq = coll_wrapper(fid, coll_cq);
	bool locked, found;

	if (!buf)
		return COLL_REFUSE_NULL(FI_LOG_CQ);
	locked = coll_domain_enter(cq->poller.domain);
	if (cq->head == cq->tail)
		coll_cq_drain(cq);
	found = cq->head != cq->tail && cq->ring[cq->head & cq->mask].err;
	if (found)
		pop_error(cq, (struct coll_cq_entry *) buf);
	coll_domain_leave(cq->poller.domain, locked);
	return found ? 1 : -FI_EAGAIN;
}

static const char *cq_strerror(struct fid_cq *fid, int prov_errno, const void *err_data, char *buf,
			       size_t len)
{
	const char *text = coll_fault_strerror(prov_errno, err_data, buf, len);

	return text ? text
		    : fi_cq_strerror(coll_wrapper(fid, coll_cq)->lower, prov_errno, err_data, buf,
				     len);
}

struct fi_ops_cq coll_cq_ops = {
	.size = sizeof(struct fi_ops_cq),
	.read = cq_read,
	.readfrom = cq_readfrom,
	.readerr = cq_readerr,
	.sread = cq_sread,
	.sreadfrom = cq_sreadfrom,
	.signal = cq_signal,
	.strerror = cq_strerror,
};
