/* SPDX-License-Identifier: BSD-2-Clause */
/* Triggered operations and deferred work wait for the count that the caller sees. */
#include "fixture_process.h"
#include "fixture_transfer.h"

#define TRIGGER_CAPS (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_TRIGGER)

static void hold_until(struct transfer *transfer, struct fid_cntr *counter, uint64_t threshold)
{
	struct fi_triggered_context2 *context = transfer->context;

	context->event_type = FI_TRIGGER_THRESHOLD;
	context->trigger.threshold = (struct fi_trigger_threshold){ counter, threshold };
	transfer->flags |= FI_TRIGGER;
}

/* Only the message form takes flags; the others have those of their endpoint. */
static void trigger_one(struct transfer *transfer, struct fid_cntr *counter, struct fid_ep *ep)
{
	hold_until(transfer, counter, fi_cntr_read(counter) + 2);
	if (transfer->form != MESSAGE)
		transfer->ep = ep;
	transfer_post(transfer);
	CHECK_OK(fi_cntr_add(counter, 1));
	transfer_check_held(transfer);
	CHECK_OK(fi_cntr_add(counter, 1));
	transfer_finish(transfer);
}

/* sockets never frees an alias, which is no leak of the layer's. */
static struct fid_ep *open_alias(struct world *world, uint64_t direction)
{
	struct fid_ep *alias = NULL;

	excuse_leaks(true);
	CHECK_OK(fi_ep_alias(world->ep, &alias, direction | FI_TRIGGER | FI_COMPLETION));
	excuse_leaks(false);
	return alias;
}

static void trigger_each(struct world *world)
{
	struct fid_ep *aliases[] = { open_alias(world, FI_TRANSMIT), open_alias(world, FI_RECV) };
	struct fid_cntr *counter = counter_open(world, FI_WAIT_NONE);
	struct transfer transfer;

	transfer_open(&transfer, world);
	for (enum fi_op_type kind = 0; kind < TRANSFER_KINDS; kind++)
		for (enum form form = 0; form < INJECT; form++)
			if (transfer_prepare(&transfer, kind, form))
				trigger_one(&transfer, counter, aliases[transfer_receives(kind)]);
	transfer_close(&transfer);
	CHECK_OK(fi_close(&counter->fid));
	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		CHECK_OK(fi_close(&aliases[i]->fid));
}

TEST(triggers, hold_a_transfer_of_any_form_until_its_threshold)
{
	with_and_without_collectives(TRIGGER_CAPS, NULL, trigger_each);
}

static void trigger_on_a_context(struct world *world)
{
	struct fid_cntr *counter = counter_open(world, FI_WAIT_NONE);
	uint64_t flags = FI_TRANSMIT | FI_TRIGGER | FI_COMPLETION;
	struct fid_ep *scalable, *contexts[2];
	struct transfer transfer;

	CHECK_OK(fi_scalable_ep(world->domain, world->info, &scalable, NULL));
	CHECK_OK(fi_scalable_ep_bind(scalable, &world->av->fid, 0));
	CHECK_OK(fi_tx_context(scalable, 0, world->info->tx_attr, &contexts[0], NULL));
	CHECK_OK(fi_rx_context(scalable, 0, NULL, &contexts[1], NULL));
	for (int i = 0; i < 2; i++) {
		CHECK_OK(fi_ep_bind(contexts[i], &world->cq->fid, i ? FI_RECV : FI_TRANSMIT));
		CHECK_OK(fi_enable(contexts[i]));
	}
	CHECK_OK(fi_enable(scalable));
	CHECK_OK(fi_control(&contexts[0]->fid, FI_SETOPSFLAG, &flags));
	transfer_open(&transfer, world);
	CHECK(transfer_prepare(&transfer, FI_OP_SEND, PLAIN));
	trigger_one(&transfer, counter, contexts[0]);
	transfer_close(&transfer);
	for (int i = 0; i < 2; i++)
		CHECK_OK(fi_close(&contexts[i]->fid));
	CHECK_OK(fi_close(&scalable->fid));
	CHECK_OK(fi_close(&counter->fid));
}

TEST(triggers, follow_the_op_flags_of_a_scalable_endpoints_context)
{
	with_and_without_collectives(TRIGGER_CAPS, NULL, trigger_on_a_context);
}

static int queue(struct world *world, struct fi_deferred_work *work)
{
	return fi_control(&world->domain->fid, FI_QUEUE_WORK, work);
}

static void describe_work(struct transfer *transfer, struct fi_deferred_work *work)
{
	transfer->context = &work->context;
	transfer->flags = 0;
	transfer_describe(transfer);
	work->op_type = transfer->kind;
	work->op.msg = &transfer->op.msg;
}

static void defer_each(struct world *world)
{
	struct fi_deferred_work work = { .triggering_cntr = counter_open(world, FI_WAIT_NONE),
					 .completion_cntr = counter_open(world, FI_WAIT_NONE) };
	struct transfer transfer;

	transfer_open(&transfer, world);
	for (enum fi_op_type kind = 0; kind < TRANSFER_KINDS; kind++) {
		CHECK(transfer_prepare(&transfer, kind, MESSAGE));
		describe_work(&transfer, &work);
		work.threshold++;
		CHECK_OK(queue(world, &work));
		transfer_check_held(&transfer);
		CHECK_OK(fi_cntr_add(work.triggering_cntr, 1));
		transfer_check_data(&transfer);
		/* Bound to no endpoint, this counter drives none. */
		while (fi_cntr_read(work.completion_cntr) < work.threshold)
			progress(world);
		CHECK_EQ(fi_cntr_read(work.completion_cntr), work.threshold);
		CHECK(transfer.op.msg.ep == world->ep);
	}
	transfer_close(&transfer);
	CHECK_OK(fi_close(&work.triggering_cntr->fid));
	CHECK_OK(fi_close(&work.completion_cntr->fid));
}

TEST(triggers, hold_deferred_work_of_any_kind_and_count_its_completion)
{
	with_and_without_collectives(TRIGGER_CAPS, NULL, defer_each);
}

static void defer_changes(struct world *world)
{
	struct fid_cntr *trigger = counter_open(world, FI_WAIT_NONE);
	struct fi_op_cntr op = { counter_open(world, FI_WAIT_NONE), 10 };
	struct fi_deferred_work work = { .threshold = 1,
					 .triggering_cntr = trigger,
					 .op_type = FI_OP_CNTR_ADD,
					 .op.cntr = &op };

	CHECK_OK(fi_cntr_set(op.cntr, 5));
	CHECK_OK(queue(world, &work));
	CHECK_EQ(fi_cntr_read(op.cntr), 5);
	CHECK_OK(fi_cntr_add(trigger, 1));
	counter_await(op.cntr, 15);
	work.op_type = FI_OP_CNTR_SET;
	work.threshold = 2;
	CHECK_OK(queue(world, &work));
	CHECK_EQ(fi_cntr_read(op.cntr), 15);
	CHECK_OK(fi_cntr_add(trigger, 1));
	while (fi_cntr_read(op.cntr) == 15)
		progress(world);
	CHECK_EQ(fi_cntr_read(op.cntr), 10);
	/* It is done, so there is nothing to cancel. */
	CHECK(fi_control(&world->domain->fid, FI_CANCEL_WORK, &work) < 0);
	CHECK_OK(fi_close(&op.cntr->fid));
	CHECK_OK(fi_close(&trigger->fid));
}

TEST(triggers, let_deferred_work_add_to_a_counter_and_set_it_back)
{
	with_and_without_collectives(TRIGGER_CAPS, NULL, defer_changes);
}

static struct world *open_counted(struct counters *counters, struct group *group)
{
	struct world *world = endpoint_open_or_skip(
		endpoint_hints(TRIGGER_CAPS | FI_COLLECTIVE),
		&(struct world_options){ .before_enable = counters_bind, .context = counters });

	if (world)
		group_join(world, group);
	return world;
}

TEST(triggers, count_collectives_toward_a_threshold_and_not_an_earlier_joins_messages)
{
	struct call barrier = plain_call(FI_COLL_BARRIER, 0, 0);
	struct counters counters = { 0 };
	struct group group = { 0 };
	struct transfer transfer;

	if (!open_counted(&counters, &group))
		return;
	transfer_open(&transfer, group.world);
	call_run(&group, barrier);
	CHECK(transfer_prepare(&transfer, FI_OP_TSEND, MESSAGE));
	hold_until(&transfer, counters.sent, 3);
	transfer_post(&transfer);
	call_run(&group, barrier);
	CHECK_OK(fi_cntr_set(counters.sent, 2));
	transfer_check_held(&transfer);
	call_run(&group, barrier);
	transfer_finish(&transfer);
	counter_await(counters.sent, 4);
	transfer_close(&transfer);
	group_close(&group);
	counters_close_with(group.world, &counters);
}

TEST(triggers, are_not_set_off_by_the_messages_of_a_later_join, .min_ranks = 2)
{
	struct counters counters = { 0 };
	struct group group = { 0 }, later = { 0 };
	struct transfer transfer;

	setting("SHM", "0");
	if (!open_counted(&counters, &group))
		return;
	transfer_open(&transfer, group.world);
	CHECK(transfer_prepare(&transfer, FI_OP_TSEND, MESSAGE));
	hold_until(&transfer, counters.received, 1);
	transfer_post(&transfer);
	group_join(group.world, &later);
	transfer_check_held(&transfer);
	CHECK_OK(fi_cntr_add(counters.received, 1));
	transfer_finish(&transfer);
	transfer_close(&transfer);
	group_close(&later);
	group_close(&group);
	counters_close_with(group.world, &counters);
}

TEST(triggers, let_a_collective_start_work_that_sets_an_endpoints_counter)
{
	struct counters counters = { 0 };
	struct group group = { 0 };
	struct fi_op_cntr op = { .value = 40 };
	struct fi_deferred_work work = { .threshold = 1,
					 .op_type = FI_OP_CNTR_SET,
					 .op.cntr = &op };

	if (!open_counted(&counters, &group))
		return;
	work.triggering_cntr = counters.sent;
	op.cntr = counters.received;
	CHECK_OK(queue(group.world, &work));
	CHECK_EQ(fi_cntr_read(counters.received), 0);
	call_run(&group, plain_call(FI_COLL_ALLREDUCE, 3, 0));
	counter_await(counters.received, 40);
	group_close(&group);
	counters_close_with(group.world, &counters);
}

/* The receive is due at once. Were it to take a join's message, the join would never end. */
TEST(triggers, keep_a_deferred_wildcard_receive_from_joins_messages, .min_ranks = 2)
{
	struct counters counters = { 0 };
	struct fi_deferred_work work = { 0 };
	struct group groups[16] = { 0 };
	struct transfer transfer;

	if (!open_counted(&counters, &groups[0]))
		return;
	transfer_open(&transfer, groups->world);
	CHECK(transfer_prepare(&transfer, FI_OP_TRECV, MESSAGE));
	describe_work(&transfer, &work);
	work.triggering_cntr = work.completion_cntr = counter_open(groups->world, FI_WAIT_NONE);
	CHECK_OK(queue(groups->world, &work));
	CHECK_EQ(transfer.op.tagged.msg.ignore, ~0ULL);
	for (size_t i = 1; i < COUNT_OF(groups); i++)
		group_join(groups->world, &groups[i]);
	transfer_check_data(&transfer);
	CHECK_EQ(fi_cntr_read(work.completion_cntr), 1);
	transfer_close(&transfer);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		group_close(&groups[i]);
	CHECK_OK(fi_close(&work.completion_cntr->fid));
	counters_close_with(groups->world, &counters);
}

TEST(triggers, take_a_context_again_after_a_refusal_and_after_a_completion)
{
	struct counters counters = { 0 };
	struct group group = { 0 };
	struct fi_context2 used;
	struct transfer transfer;

	if (!open_counted(&counters, &group))
		return;
	transfer_open(&transfer, group.world);
	CHECK(transfer_prepare(&transfer, FI_OP_SEND, MESSAGE));
	hold_until(&transfer, counters.sent, 0);
	transfer_describe(&transfer);
	used = transfer.request.context;
	CHECK(fi_sendmsg(transfer.ep, &transfer.op.msg.msg, FI_TRIGGER | FI_INJECT) < 0);
	CHECK(!memcmp(&used, &transfer.request.context, sizeof(used)));
	for (int round = 0; round < 2; round++) {
		CHECK(!round || transfer_prepare(&transfer, FI_OP_SEND, MESSAGE));
		transfer.request.context = used;
		transfer.flags |= FI_TRIGGER;
		transfer_post(&transfer);
		transfer_finish(&transfer);
		used = transfer.request.context;
	}
	transfer_close(&transfer);
	group_close(&group);
	counters_close_with(group.world, &counters);
}

TEST(triggers, refuse_tag_bit_63_and_what_is_not_a_counter)
{
	struct world *world = shared_endpoint();
	struct fid_cntr *not_a_counter = (struct fid_cntr *) world->cq;
	struct fi_triggered_context context = { .trigger.threshold.cntr = not_a_counter };
	struct fi_op_tagged op = { world->ep, { .tag = RESERVED_TAG_BIT }, 0 };
	struct fi_deferred_work work = { .op_type = FI_OP_TSEND };

	CHECK_EQ(queue(world, NULL), -FI_EINVAL);
	CHECK_EQ(queue(world, &work), -FI_EINVAL);
	work.op.tagged = &op;
	CHECK_EQ(queue(world, &work), -FI_EINVAL);
	op.msg = (struct fi_msg_tagged){ .context = &context };
	work.triggering_cntr = not_a_counter;
	CHECK_EQ(queue(world, &work), -FI_EINVAL);
	CHECK_EQ(fi_control(&world->domain->fid, FI_FLUSH_WORK, not_a_counter), -FI_EINVAL);
	CHECK_EQ(fi_tsendmsg(world->ep, &op.msg, FI_TRIGGER), -FI_EINVAL);
}
