/* SPDX-License-Identifier: BSD-2-Clause */
/* The EQ: joins' events, ahead of the lower provider's. */
#include "provider/objects/eq.h"

#include "provider/objects/extensions.h"

#include <sched.h>
#include <stdio.h>

#include "provider/collective/cq_queue.h"
#include "provider/collective/drain.h"
#include "provider/objects/lock.h"
#include "provider/progress/waitset.h"

struct read_args {
	struct coll_eq *eq;
	uint32_t *event;
	void *buf;
	size_t len;
	uint64_t flags;
};

int coll_eq_attach(struct coll_eq *eq, struct coll_refs *list, void *item)
{
	int ret;

	pthread_mutex_lock(&eq->bindings_lock);
	ret = coll_refs_add(list, item);
	pthread_mutex_unlock(&eq->bindings_lock);
	return ret;
}

void coll_eq_detach(struct coll_eq *eq, struct coll_refs *list, void *item)
{
	pthread_mutex_lock(&eq->bindings_lock);
	coll_refs_remove(list, item);
	pthread_mutex_unlock(&eq->bindings_lock);
}

void coll_eq_post(struct coll_eq *eq, struct coll_mc *mc)
{
	pthread_mutex_lock(&eq->events_lock);
	coll_list_append(&eq->events, &mc->event);
	pthread_mutex_unlock(&eq->events_lock);
	coll_waiter_kick(&eq->waiter);
}

void coll_eq_retract(struct coll_eq *eq, struct coll_mc *mc)
{
	pthread_mutex_lock(&eq->events_lock);
	coll_list_remove(&mc->event);
	pthread_mutex_unlock(&eq->events_lock);
}

/* A domain that is not locking has no join pending, and is not this thread's to touch. */
static bool drive_endpoint(struct coll_collective_ep *endpoint, bool *moved)
{
	struct coll_domain *domain = endpoint->domain;
	bool joining;

	if (!coll_domain_enter(domain))
		return false;
	if (domain->joins && coll_context_joining(&endpoint->ctx)) {
		*moved |= coll_engine_progress(&endpoint->ctx.engine);
		*moved |= coll_drive_joins(endpoint);
		if (*moved)
			coll_domain_stir(domain);
	}
	joining = domain->joins;
	coll_domain_unlock(domain);
	return joining;
}

/* Returns whether joins are still pending. */
static bool drive(struct coll_eq *eq, bool *moved)
{
	bool joining = false;

	pthread_mutex_lock(&eq->bindings_lock);
	for (size_t i = 0; i < eq->endpoints.count; i++)
		joining |= drive_endpoint(eq->endpoints.items[i], moved);
	pthread_mutex_unlock(&eq->bindings_lock);
	return joining;
}

static void raise_fid(struct coll_eq *eq, fid_t *fid)
{
	pthread_mutex_lock(&eq->bindings_lock);
	for (size_t i = 0; i < eq->objects.count; i++) {
		struct coll_object *object = eq->objects.items[i];

		if (object->lower == *fid)
			*fid = coll_object_fid(object);
	}
	pthread_mutex_unlock(&eq->bindings_lock);
}

static struct coll_mc *first_event(struct coll_eq *eq)
{
	return coll_list_empty(&eq->events) ? NULL
					    : coll_list_first(&eq->events, struct coll_mc, event);
}

/* As with libfabric's own EQ, a caller that gives no buffer gets the kind of event alone. */
static ssize_t read_join(const struct read_args *args)
{
	struct coll_mc *mc = first_event(args->eq);
	struct fi_eq_entry entry;

	if (!mc)
		return -FI_EAGAIN;
	if (mc->error.fault.cause)
		return -FI_EAVAIL;
	if (args->buf && args->len < sizeof(entry))
		return COLL_REFUSE(FI_ETOOSMALL, FI_LOG_EQ, "a join's event needs an fi_eq_entry");
	entry = (struct fi_eq_entry){ .fid = &mc->fid.fid, .context = mc->fid.fid.context };
	if (args->buf)
		memcpy(args->buf, &entry, sizeof(entry));
	if (args->event)
		*args->event = FI_JOIN_COMPLETE;
	if (!(args->flags & FI_PEEK))
		coll_list_remove(&mc->event);
	return args->buf ? sizeof(entry) : 0;
}

static ssize_t try_read(void *arg, bool *moved)
{
	const struct read_args *args = arg;
	struct coll_eq *eq = args->eq;
	bool joining = drive(eq, moved);
	ssize_t ret;

	pthread_mutex_lock(&eq->events_lock);
	ret = read_join(args);
	pthread_mutex_unlock(&eq->events_lock);
	if (ret == -FI_EAGAIN && eq->lower) {
		ret = fi_eq_read(eq->lower, args->event, args->buf, args->len, args->flags);
		if (ret >= (ssize_t) sizeof(fid_t) && args->buf)
			raise_fid(eq, args->buf);
	}
	/* Until a join is done, nobody knows whether members outnumber cores. */
	if (ret == -FI_EAGAIN && joining && !*moved)
		sched_yield();
	return ret;
}

static ssize_t eq_read(struct fid_eq *fid, uint32_t *event, void *buf, size_t len, uint64_t flags)
{
	struct read_args args = { coll_wrapper(fid, coll_eq), event, buf, len, flags };
	bool moved = false;

	return try_read(&args, &moved);
}

static ssize_t eq_sread(struct fid_eq *fid, uint32_t *event, void *buf, size_t len, int timeout,
			uint64_t flags)
{
	struct read_args args = { coll_wrapper(fid, coll_eq), event, buf, len, flags };

	return coll_waiter_wait(&args.eq->waiter, timeout, try_read, &args);
}

static void describe_failure(struct coll_eq *eq, struct coll_mc *mc, struct fi_eq_err_entry *entry)
{
	struct coll_fabric *fabric = coll_container(eq->object.parent, struct coll_fabric, object);

	memcpy(eq->lent_error, mc->error.text, sizeof(eq->lent_error));
	entry->fid = &mc->fid.fid;
	entry->context = mc->fid.fid.context;
	entry->data = 0;
	entry->err = coll_fault_errno(&mc->error.fault);
	entry->prov_errno = coll_fault_code(&mc->error.fault);
	coll_give_error_data(fabric->fid.api_version, eq->lent_error, strlen(eq->lent_error) + 1,
			     true, &entry->err_data, &entry->err_data_size);
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *entry, uint64_t flags)
{
	struct coll_eq *eq = coll_wrapper(fid, coll_eq);
	ssize_t ret = -FI_EAGAIN;
	struct coll_mc *mc;

	if (!entry)
		return COLL_REFUSE_NULL(FI_LOG_EQ);
	pthread_mutex_lock(&eq->events_lock);
	mc = first_event(eq);
	if (mc && mc->error.fault.cause) {
		describe_failure(eq, mc, entry);
		if (!(flags & FI_PEEK))
			coll_list_remove(&mc->event);
		ret = sizeof(*entry);
	}
	pthread_mutex_unlock(&eq->events_lock);
	if (ret < 0 && eq->lower && (ret = eq->lower->ops->readerr(eq->lower, entry, flags)) > 0)
		raise_fid(eq, &entry->fid);
	return ret;
}

static ssize_t eq_write(struct fid_eq *fid, uint32_t event, const void *buf, size_t len,
			uint64_t flags)
{
	struct coll_eq *eq = coll_wrapper(fid, coll_eq);
	ssize_t ret = eq->lower ? fi_eq_write(eq->lower, event, buf, len, flags) : -FI_ENOSYS;

	coll_waiter_kick(&eq->waiter);
	return ret;
}

static const char *eq_strerror(struct fid_eq *fid, int prov_errno, const void *err_data, char *buf,
			       size_t len)
{
	const char *text = coll_fault_strerror(prov_errno, err_data, buf, len);
	struct fid_eq *lower = coll_wrapper(fid, coll_eq)->lower;

	if (text)
		return text;
	return lower ? fi_eq_strerror(lower, prov_errno, err_data, buf, len)
		     : fi_strerror(prov_errno);
}

/* Joins' messages arrive in CQs that another thread may be sleeping on, so it takes slices. */
static int eq_arm(struct coll_waiter *waiter)
{
	struct coll_eq *eq = coll_container(waiter, struct coll_eq, waiter);
	bool moved = false, joining = drive(eq, &moved), ready;

	pthread_mutex_lock(&eq->events_lock);
	ready = first_event(eq);
	pthread_mutex_unlock(&eq->events_lock);
	if (ready || moved)
		return 0;
	return joining ? COLL_SLICE_MS : -1;
}

static int eq_close(struct fid *fid)
{
	struct coll_eq *eq = coll_wrapper(fid, coll_eq);
	int ret = coll_object_close(&eq->object);

	if (ret)
		return ret;
	if (eq->waitset)
		coll_waitset_leave(eq->waitset, &eq->waiter);
	coll_waiter_close(&eq->waiter);
	pthread_mutex_destroy(&eq->bindings_lock);
	pthread_mutex_destroy(&eq->events_lock);
	free(eq);
	return 0;
}

static int eq_control(struct fid *fid, int command, void *arg)
{
	return coll_waiter_control(&coll_wrapper(fid, coll_eq)->waiter, fid, command, arg);
}

static struct fi_ops eq_fid_ops = {
	COLL_FID_OPS,
	.close = eq_close,
	.bind = coll_object_bind,
	.control = eq_control,
	.ops_open = coll_object_ops_open,
};

static struct fi_ops_eq eq_ops = {
	.size = sizeof(struct fi_ops_eq),
	.read = eq_read,
	.readerr = eq_readerr,
	.write = eq_write,
	.sread = eq_sread,
	.strerror = eq_strerror,
};

/* Joins need an EQ even where the lower provider has none. */
static int open_lower(struct coll_eq *eq, struct fid_fabric *fabric, struct fi_eq_attr *attr,
		      void *context)
{
	int ret;

	if (attr->wait_obj == FI_WAIT_UNSPEC) {
		attr->wait_obj = FI_WAIT_FD;
		if (!fi_eq_open(fabric, attr, &eq->lower, context))
			return 0;
		attr->wait_obj = FI_WAIT_UNSPEC;
	}
	ret = fi_eq_open(fabric, attr, &eq->lower, context);
	if (ret)
		eq->lower = NULL;
	return ret == -FI_ENOSYS && attr->wait_obj <= FI_WAIT_UNSPEC ? 0 : ret;
}

int coll_eq_open(struct fid_fabric *fid, struct fi_eq_attr *attr, struct fid_eq **opened,
		 void *context)
{
	struct coll_fabric *fabric = coll_wrapper(fid, coll_fabric);
	struct coll_waitset *waitset;
	struct fi_eq_attr lower_attr;
	struct coll_eq *eq;
	int ret;

	if (!attr || !opened)
		return COLL_REFUSE_NULL(FI_LOG_EQ);
	lower_attr = *attr;
	if (coll_waitset_lower(attr->wait_obj, &lower_attr.wait_set, &waitset))
		return -FI_EINVAL;
	eq = calloc(1, sizeof(*eq));
	ret = eq ? open_lower(eq, fabric->lower, &lower_attr, context) : -FI_ENOMEM;
	if (ret) {
		free(eq);
		return ret;
	}
	coll_object_init(&eq->object, FI_CLASS_EQ, &eq_fid_ops, context, (struct fid *) eq->lower,
			 &fabric->object);
	eq->fid.ops = &eq_ops;
	eq->waiter.arm = eq_arm;
	pthread_mutex_init(&eq->bindings_lock, NULL);
	pthread_mutex_init(&eq->events_lock, NULL);
	coll_list_init(&eq->events);
	ret = coll_waiter_open(&eq->waiter, lower_attr.wait_obj, fabric->lower,
			       fabric->descriptors_wake, eq->object.lower);
	if (!ret && waitset && !(ret = coll_waitset_enter(waitset, &eq->waiter)))
		eq->waitset = waitset;
	if (ret)
		eq_close(&eq->fid.fid);
	else
		*opened = &eq->fid;
	return ret;
}
