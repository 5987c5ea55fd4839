/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Triggered and deferred operations name counters and endpoints inside the caller's structures.
 * The lower objects take their place: for good in a context, which is the provider's until the
 * completion, and during the call in deferred work, which is when providers read a transfer's.
 */
#include "provider/passthrough/trigger.h"

#include "provider/collective/bootstrap.h"
#include "provider/collective/tally.h"
#include "provider/passthrough/lower.h"

/*
 * sockets reads an operation on a counter only when that is due, so the lower provider gets a
 * copy. Nothing tells when it is done with one, but for the caller's queueing the same work again.
 */
struct coll_counter_work {
	uint64_t key; /* the address of the caller's work */
	struct fi_deferred_work work;
	struct fi_op_cntr op;
	UT_hash_handle hh;
};

static bool is_counter(struct fid_cntr *cntr)
{
	return coll_object_check((struct fid *) cntr, FI_CLASS_CNTR);
}

int coll_trigger_lower(struct coll_trigger *trigger, void *context)
{
	struct fi_triggered_context *event = context;
	struct fi_trigger_threshold *condition;

	trigger->place = NULL;
	if (!event || event->event_type != FI_TRIGGER_THRESHOLD)
		return 0;
	condition = &event->trigger.threshold;
	if (!condition->cntr || condition->cntr->fid.fclass != FI_CLASS_CNTR)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_DATA, "the trigger names no counter");
	/* A context that is used again still has the lower counter. */
	if (!coll_object_is_own(&condition->cntr->fid))
		return 0;
	*trigger = (struct coll_trigger){ condition, *condition };
	return coll_cntr_lend_condition(&condition->cntr);
}

ssize_t coll_trigger_finish(const struct coll_trigger *trigger, ssize_t ret)
{
	if (ret && trigger->place)
		*trigger->place = trigger->saved;
	return ret;
}

static int lower_counters(struct fi_deferred_work *work)
{
	if (work->completion_cntr)
		work->completion_cntr = coll_wrapper(work->completion_cntr, coll_cntr)->lower;
	return work->triggering_cntr ? coll_cntr_lend_condition(&work->triggering_cntr) : 0;
}

/* Every kind of transfer starts with its endpoint. */
static int pass_transfer(struct coll_domain *domain, int command, struct fi_deferred_work *work)
{
	const struct fi_deferred_work saved = *work;
	struct fid_ep *ep = work->op.msg->ep;
	int ret;

	if (!coll_object_check((struct fid *) ep, 0))
		return -FI_EINVAL;
	work->op.msg->ep = coll_lower_ep(ep);
	ret = lower_counters(work) ?: fi_control(&domain->lower->fid, command, work);
	work->op.msg->ep = ep;
	work->triggering_cntr = saved.triggering_cntr;
	work->completion_cntr = saved.completion_cntr;
	return ret;
}

static int pass_tagged(struct coll_domain *domain, int command, struct fi_deferred_work *work)
{
	struct fi_msg_tagged *msg = &work->op.tagged->msg;
	uint64_t ignore = msg->ignore;
	int ret;

	if (msg->tag & domain->join_tag)
		return coll_refuse_tag();
	msg->ignore &= ~domain->join_tag;
	ret = pass_transfer(domain, command, work);
	msg->ignore = ignore;
	return ret;
}

static struct coll_counter_work *find_copy(struct coll_domain *domain, const void *work, bool make)
{
	struct coll_counter_work *copy;

	pthread_mutex_lock(&domain->lock);
	copy = COLL_HASH_FIND(domain->counter_work, (uintptr_t) work);
	if (!copy && make)
		copy = COLL_HASH_NEW(domain->counter_work, (uintptr_t) work);
	pthread_mutex_unlock(&domain->lock);
	return copy;
}

static int queue_counter_work(struct coll_domain *domain, const struct fi_deferred_work *work)
{
	struct coll_counter_work *copy;
	uint64_t lead;

	if (!is_counter(work->op.cntr->cntr))
		return -FI_EINVAL;
	copy = find_copy(domain, work, true);
	if (!copy)
		return -FI_ENOMEM;
	copy->work = *work;
	copy->op = *work->op.cntr;
	copy->work.op.cntr = &copy->op;
	copy->op.cntr = coll_cntr_lend(copy->op.cntr, &lead);
	if (work->op_type == FI_OP_CNTR_SET)
		copy->op.value += MIN(lead, UINT64_MAX - copy->op.value);
	return lower_counters(&copy->work)
		       ?: fi_control(&domain->lower->fid, FI_QUEUE_WORK, &copy->work);
}

static int cancel_counter_work(struct coll_domain *domain, const struct fi_deferred_work *work)
{
	struct coll_counter_work *copy = find_copy(domain, work, false);

	return copy ? fi_control(&domain->lower->fid, FI_CANCEL_WORK, &copy->work) : -FI_ENOENT;
}

static int flush(struct coll_domain *domain, struct fid_cntr *cntr)
{
	if (cntr && !is_counter(cntr))
		return -FI_EINVAL;
	return (cntr ? coll_cntr_lend_condition(&cntr) : 0)
		       ?: fi_control(&domain->lower->fid, FI_FLUSH_WORK, cntr);
}

int coll_deferred_work(struct coll_domain *domain, int command, void *arg)
{
	struct fi_deferred_work *work = arg;

	if (command == FI_FLUSH_WORK)
		return flush(domain, arg);
	if (!work || !work->op.msg)
		return COLL_REFUSE_NULL(FI_LOG_DOMAIN);
	if ((work->triggering_cntr && !is_counter(work->triggering_cntr)) ||
	    (work->completion_cntr && !is_counter(work->completion_cntr)))
		return -FI_EINVAL;
	if (work->op_type == FI_OP_CNTR_SET || work->op_type == FI_OP_CNTR_ADD)
		return command == FI_QUEUE_WORK ? queue_counter_work(domain, work)
						: cancel_counter_work(domain, work);
	if (work->op_type == FI_OP_TSEND || work->op_type == FI_OP_TRECV)
		return pass_tagged(domain, command, work);
	return pass_transfer(domain, command, work);
}

void coll_deferred_cleanup(struct coll_domain *domain)
{
	COLL_HASH_FREE(domain->counter_work);
}
