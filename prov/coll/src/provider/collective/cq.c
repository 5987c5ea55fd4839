/* SPDX-License-Identifier: BSD-2-Clause */
/* The CQ. */
#include "provider/progress/poller.h"

#define FIRST_RING_SIZE 32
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
	ssize_t ret;

	do {
		ret = sources ? fi_cq_readfrom(cq->lower, buf, count, sources)
			      : fi_cq_read(cq->lower, buf, count);
	} while (ret > 0 && !(ret = (ssize_t) coll_cq_filter(cq, buf, sources, ret)));
	/* An error, or with no room given, an entry: whose it is shows only once it is read. */
	if (coll_unlikely(ret == -FI_EAVAIL || !ret)) {
		coll_cq_drain(cq);
		ret = cq->head == cq->tail ? -FI_EAGAIN : pop(cq, buf, count, sources);
	}
	/* Traffic tends to come in bursts. */
	if (ret > 0)
		cq->source.skips = UINT32_MAX / 2;
	return ret;
}

static COLL_COLD void feed_starved(struct coll_cq *cq)
{
	uint64_t now_ms = coll_now_ms();

	if (now_ms - cq->source.polled_ms >= STARVATION_MS) {
		cq->source.polled_ms = now_ms;
		coll_cq_drain(cq);
	}
}

static COLL_HOT ssize_t read_entries(struct coll_cq *cq, void *buf, size_t count,
				     fi_addr_t *sources, bool *moved)
{
	struct coll_source *source = &cq->source;
	bool locked = coll_domain_enter(source->domain), yield = false;

	ssize_t ret = -FI_EAGAIN;

	*moved = cq->head == cq->tail && coll_source_drive(source);
	if (cq->head != cq->tail) {
		ret = pop(cq, buf, count, sources);
		source->skips = 0;
		if (coll_unlikely(cq->head % STARVATION_READS == 0))
			feed_starved(cq);
	} else {
		struct coll_drive drive = coll_source_survey(source);

		if (coll_source_lower_due(source, &drive))
			ret = read_lower(cq, buf, count, sources);
		yield = ret == -FI_EAGAIN && coll_source_should_yield(source, &drive);
	}
	coll_domain_leave(source->domain, locked);
	if (yield)
		sched_yield();

	return ret;
}

static ssize_t cq_read(struct fid_cq *fid, void *buf, size_t count)
{
	bool moved;

	if (coll_unlikely(count && !buf))
		return COLL_REFUSE_NULL(FI_LOG_CQ);
	return read_entries(coll_wrapper(fid, coll_cq), buf, count, NULL, &moved);
}

static ssize_t try_read(void *arg, bool *moved)
{
	struct read_args *args = arg;

	if (args->count && !args->buf)
		return COLL_REFUSE_NULL(FI_LOG_CQ);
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
		coll_waiter_wait(&args.cq->source.waiter, timeout, try_read_until_signaled, &args);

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
	coll_waiter_kick(&cq->source.waiter);
	/* The caller may be asleep on a wait object that is the lower provider's alone. */
	if (cq->source.waiter.epoll_fd >= 0 && !cq->source.waiter.lower_has_fd)
		fi_cq_signal(cq->lower);
	return 0;
}

static void pop_error(struct coll_cq *cq, struct coll_cq_entry *out)
{
	const struct coll_cq_entry *entry = &cq->ring[cq->head++ & cq->mask];
	uint32_t version = cq->source.domain->fabric->fid.api_version;

	free(cq->lent_error);
	cq->lent_error = entry->err_data;
	memcpy(out, entry, offsetof(struct coll_cq_entry, err_data));
	coll_give_error_data(version, entry->err_data, entry->err_data_size,
			     entry->flags == FI_COLLECTIVE, &out->err_data, &out->err_data_size);
	if (coll_cq_error_size(version) == sizeof(*out))
		out->src_addr = entry->src_addr;
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *buf, uint64_t flags)
{
	struct coll_cq *cq = coll_wrapper(fid, coll_cq);
	bool locked, found;

	if (!buf)
		return COLL_REFUSE_NULL(FI_LOG_CQ);
	locked = coll_domain_enter(cq->source.domain);
	if (cq->head == cq->tail)
		coll_cq_drain(cq);
	found = cq->head != cq->tail && cq->ring[cq->head & cq->mask].err;
	if (found)
		pop_error(cq, (struct coll_cq_entry *) buf);
	coll_domain_leave(cq->source.domain, locked);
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

static struct fi_ops_cq collective_ops = {
	.size = sizeof(struct fi_ops_cq),
	.read = cq_read,
	.readfrom = cq_readfrom,
	.readerr = cq_readerr,
	.sread = cq_sread,
	.sreadfrom = cq_sreadfrom,
	.signal = cq_signal,
	.strerror = cq_strerror,
};

static bool cq_ready(struct coll_source *source)
{
	struct coll_cq *cq = coll_container(source, struct coll_cq, source);

	return cq->head != cq->tail || atomic_exchange(&cq->kicked, false);
}

static int cq_close(struct fid *fid)
{
	struct coll_cq *cq = coll_wrapper(fid, coll_cq);
	int ret = coll_object_close(&cq->object);

	if (ret)
		return ret;
	coll_source_close(&cq->source);
	coll_cq_discard(cq);
	free(cq->lent_error);
	free(cq->ring);
	free(cq);
	return 0;
}

static int cq_control(struct fid *fid, int command, void *arg)
{
	return coll_waiter_control(&coll_wrapper(fid, coll_cq)->source.waiter, fid, command, arg);
}

static struct fi_ops cq_fid_ops = {
	COLL_FID_OPS,
	.close = cq_close,
	.bind = coll_object_bind,
	.control = cq_control,
	.ops_open = coll_object_ops_open,
};

static size_t entry_size(enum fi_cq_format format)
{
	static const size_t sizes[] = { [FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
					[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
					[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
					[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry) };

	return (size_t) format < coll_countof(sizes) ? sizes[format] : 0;
}

/* Left to choose, the layer prefers a descriptor, which it can wait on together with its own. */
static int open_lower(struct coll_cq *cq, struct coll_domain *domain, struct fi_cq_attr *attr,
		      void *context)
{
	if (!domain->collective)
		return fi_cq_open(domain->lower, attr, &cq->lower, context);
	if (attr->format == FI_CQ_FORMAT_UNSPEC)
		attr->format = FI_CQ_FORMAT_CONTEXT;
	cq->entry_size = entry_size(attr->format);
	if (!cq->entry_size)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_CQ, "unknown CQ format %d", attr->format);
	if (attr->wait_obj == FI_WAIT_UNSPEC) {
		attr->wait_obj = FI_WAIT_FD;
		if (!fi_cq_open(domain->lower, attr, &cq->lower, context))
			return 0;
		attr->wait_obj = FI_WAIT_UNSPEC;
	}
	return fi_cq_open(domain->lower, attr, &cq->lower, context);
}

int coll_cq_open(struct fid_domain *fid, struct fi_cq_attr *attr, struct fid_cq **opened,
		 void *context)
{
	struct coll_domain *domain = coll_wrapper(fid, coll_domain);
	struct coll_waitset *waitset;
	struct fi_cq_attr lower_attr;
	struct coll_cq *cq;
	int ret;

	if (!attr || !opened)
		return COLL_REFUSE_NULL(FI_LOG_CQ);
	lower_attr = *attr;
	if (coll_waitset_lower(attr->wait_obj, &lower_attr.wait_set, &waitset))
		return -FI_EINVAL;
	cq = calloc(1, sizeof(*cq));
	ret = cq ? open_lower(cq, domain, &lower_attr, context) : -FI_ENOMEM;
	if (ret) {
		free(cq);
		return ret;
	}
	coll_object_init(&cq->object, FI_CLASS_CQ, &cq_fid_ops, context, &cq->lower->fid,
			 &domain->object);
	cq->fid.ops = domain->collective ? &collective_ops : &coll_plain_cq_ops;
	cq->has_sources = domain->info->caps & FI_SOURCE;
	cq->source.ready = cq_ready;
	cq->mask = FIRST_RING_SIZE / 2 - 1;
	ret = coll_source_open(&cq->source, domain, lower_attr.wait_obj, &cq->lower->fid, waitset);
	if (!ret && !coll_cq_grow(cq))
		ret = -FI_ENOMEM;
	if (ret) {
		cq_close(&cq->fid.fid);
		return ret;
	}
	attr->format = lower_attr.format;
	*opened = &cq->fid;
	return 0;
}
