/* SPDX-License-Identifier: BSD-2-Clause */
/* Where a collective's completion goes, and which reads drive it. */
#include "fixture_traffic.h"

TEST(completions, counters_count_collectives_and_messages_but_not_the_layers_traffic)
{
	struct counters counters = { 0 };
	struct world *world = endpoint_open(
		endpoint_hints(FI_TAGGED | FI_COLLECTIVE),
		&(struct world_options){ .before_enable = counters_bind, .context = &counters });
	struct group group = { 0 };
	struct ring ring;

	group_join(world, &group);
	job_barrier(world);
	CHECK_EQ(fi_cntr_read(counters.sent), 0);
	call_run_each(&group, 3000);
	job_barrier(world);
	CHECK_EQ(fi_cntr_read(counters.sent), STANDARD_KINDS);
	CHECK_EQ(fi_cntr_read(counters.received), 0);
	ring_open(&ring, world, 100);
	ring_post_receive(&ring, 1, 0);
	/* With a counter, net 1.17 crashes on a message that comes before its receive. */
	job_barrier(world);
	ring_post_send(&ring, 1);
	ring_finish(&ring, FI_TAGGED);
	counter_await(counters.sent, STANDARD_KINDS + 1);
	counter_await(counters.received, 1);
	CHECK_OK(fi_cntr_set(counters.sent, 100));
	CHECK_OK(fi_cntr_add(counters.sent, 20));
	call_run(&group, plain_call(FI_COLL_BARRIER, 0, 0));
	CHECK_EQ(fi_cntr_read(counters.sent), 121);
	CHECK_EQ(fi_cntr_readerr(counters.sent) + fi_cntr_readerr(counters.received), 0);
	ring_close(&ring);
	group_close(&group);
	counters_close_with(world, &counters);
}

static struct world *open_selective(struct counters *counters, uint64_t op_flags)
{
	struct fi_info *hints = endpoint_hints(FI_COLLECTIVE);

	hints->tx_attr->op_flags = op_flags;
	return endpoint_open(hints,
			     &(struct world_options){ .cq_bind_flags = FI_SELECTIVE_COMPLETION,
						      .before_enable = counters_bind,
						      .context = counters });
}

TEST(completions, selective_ones_come_only_when_asked_for_and_a_counter_drives_the_rest)
{
	struct counters counters = { 0 };
	struct world *world = open_selective(&counters, 0);
	struct group group = { 0 };
	uint64_t count = 0;

	group_join(world, &group);
	for (enum fi_coll_kind kind = 0; kind < ALL_KINDS; kind++) {
		struct call silent = plain_call(kind, 2100, 0), asked = plain_call(kind, 2, 0);

		call_start(&group, &silent);
		counter_await(counters.sent, ++count);
		call_verify(&silent);
		asked.flags = FI_COMPLETION;
		call_run(&group, asked);
		counter_await(counters.sent, ++count);
		CHECK(!silent.request.done);
		call_release(&silent);
	}
	group_close(&group);
	counters_close_with(world, &counters);
}

TEST(completions, a_barrier_with_no_flags_follows_the_endpoints_op_flags)
{
	struct counters counters = { 0 };
	struct world *world = open_selective(&counters, FI_COMPLETION);
	struct group group = { 0 };

	group_join(world, &group);
	call_run(&group, plain_call(FI_COLL_BARRIER, 0, 0));
	group_close(&group);
	counters_close_with(world, &counters);
}

TEST(completions, an_error_is_reported_and_counted_even_if_not_asked_for, .min_ranks = 2)
{
	struct counters counters = { 0 };
	struct world *world = open_selective(&counters, 0);
	struct call call = plain_call(FI_COLL_ALLREDUCE, job.rank ? 4 : 5, 0);
	struct group group = { 0 };

	group_join(world, &group);
	call_start(&group, &call);
	CHECK_EQ(call_wait(&call), FI_EINVAL);
	CHECK(call.request.entry.flags & FI_COLLECTIVE);
	CHECK_EQ(fi_cntr_readerr(counters.sent), 1);
	CHECK_EQ(fi_cntr_read(counters.sent), 0);
	call_release(&call);
	job_barrier(world);
	group_close(&group);
	counters_close_with(world, &counters);
}

static void expect_nothing(void *cq)
{
	struct fi_cq_tagged_entry entry;

	CHECK_EQ(fi_cq_read(cq, &entry, 1), -FI_EAGAIN);
}

static void expect_no_count(void *counter)
{
	CHECK_EQ(fi_cntr_read(counter), 0);
}

/* Rank 0 does nothing but `read` until the others have finished what needs it. */
static void meet_reading_only(void (*read)(void *source), void *source)
{
	job.launch->idle = job.rank ? NULL : read;
	job.launch->idle_context = source;
	CHECK_OK(launch_barrier(job.launch));
}

static void check_driven_by(struct world *world, void (*read)(void *source), void *source)
{
	struct call call = plain_call(FI_COLL_ALLREDUCE, 2100, 0);
	struct group group = { 0 };

	group_start_join(world, &group);
	if (job.rank)
		group_check_joined(&group);
	meet_reading_only(read, source);
	group_check_joined(&group);
	call_start(&group, &call);
	if (job.rank)
		call_wait(&call);
	meet_reading_only(read, source);
	call_finish(&call);
	read(source);
	group_close(&group);
}

TEST(completions, they_go_to_the_transmit_cq_while_the_receive_cq_drives_them_too)
{
	struct world *first = endpoint_open(NULL, NULL), *world;
	struct fid_cq *receive = cq_open(first, (struct fi_cq_attr){ 0 });

	world = sibling_open(first, first->cq, receive);
	check_driven_by(world, expect_nothing, receive);
	sibling_close(world);
	CHECK_OK(fi_close(&receive->fid));
	endpoint_close(first);
}

TEST(completions, the_receive_counter_drives_joins_and_collectives_and_counts_neither)
{
	struct counters counters = { 0 };
	struct world *world =
		endpoint_open(NULL, &(struct world_options){ .before_enable = counters_bind,
							     .context = &counters });

	check_driven_by(world, expect_no_count, counters.received);
	counters_close_with(world, &counters);
}

TEST(completions, two_endpoints_share_one_cq)
{
	struct world *first = endpoint_open(NULL, NULL);
	struct world *worlds[] = { first, sibling_open(first, first->cq, first->cq) };
	struct group groups[2] = { 0 };
	struct call calls[2];

	for (int i = 0; i < 2; i++)
		group_start_join(worlds[(i + job.rank) % 2], &groups[(i + job.rank) % 2]);
	for (int i = 0; i < 2; i++) {
		group_check_joined(&groups[i]);
		calls[i] = plain_call(FI_COLL_ALLGATHER, 2100 + i, 0);
	}
	for (int i = 0; i < 2; i++)
		call_start(&groups[(i + job.rank) % 2], &calls[(i + job.rank) % 2]);
	for (int i = 0; i < 2; i++)
		call_finish(&calls[i]);
	for (int i = 0; i < 2; i++)
		group_close(&groups[i]);
	sibling_close(worlds[1]);
	endpoint_close(first);
}

#define BURST 40

/* Reads a burst of barriers' completions, whose entries have this size. */
static void check_burst(struct group *group, size_t entry_size)
{
	struct fi_cq_tagged_entry *entries = must_alloc(BURST * entry_size);
	struct request *requests = must_alloc(BURST * sizeof(*requests));
	ssize_t count = 0, ret;

	for (int i = 0; i < BURST; i++)
		CHECK_OK(fi_barrier(group->world->ep, group->addr, &requests[i]));
	for (; count < BURST; count += MAX(ret, 0)) {
		ret = fi_cq_read(group->world->cq, (char *) entries + count * entry_size,
				 BURST - count);
		CHECK_THAT(ret > 0 || ret == -FI_EAGAIN, "fi_cq_read returned %zd", ret);
	}
	for (int i = 0; i < BURST; i++) {
		struct fi_cq_tagged_entry entry = { .flags = FI_COLLECTIVE };

		memcpy(&entry, (char *) entries + i * entry_size, entry_size);
		CHECK(entry.op_context == &requests[i] && (entry.flags & FI_COLLECTIVE));
	}
	free(entries);
	free(requests);
}

TEST(completions, a_small_cq_of_any_format_loses_none)
{
	static const size_t entry_sizes[] = {
		[FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
		[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
		[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
	};
	struct world *first = endpoint_open(NULL, NULL);

	for (enum fi_cq_format format = FI_CQ_FORMAT_CONTEXT; format <= FI_CQ_FORMAT_DATA;
	     format++) {
		struct fid_cq *cq =
			cq_open(first, (struct fi_cq_attr){ .size = 4, .format = format });
		struct world *world = sibling_open(first, cq, cq);
		struct group group = { 0 };

		group_join(world, &group);
		check_burst(&group, entry_sizes[format]);
		group_close(&group);
		sibling_close(world);
		CHECK_OK(fi_close(&cq->fid));
	}
	endpoint_close(first);
}

/* Rank 0 makes no call until the others have joined. */
static void join_unattended(struct world *world, struct group *group)
{
	group_start_join(world, group);
	if (job.rank)
		group_check_joined(group);
	job_barrier(NULL);
	group_check_joined(group);
}

TEST(completions, automatic_control_progress_finishes_a_join_with_no_call, .min_ranks = 2)
{
	struct fi_info *hints = endpoint_hints(FI_TAGGED | FI_COLLECTIVE);
	struct group group = { 0 };
	struct world *world;

	hints->domain_attr->control_progress = FI_PROGRESS_AUTO;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	world = endpoint_open_or_skip(hints, NULL);
	if (!world)
		return;
	join_unattended(world, &group);
	call_run_each(&group, 1);
	group_close(&group);
	endpoint_close(world);
}

TEST(completions, automatic_progress_needs_no_call_from_a_member, .min_ranks = 2)
{
	struct fi_info *hints = endpoint_hints(FI_COLLECTIVE);
	struct group group = { 0 };
	struct world *world;

	hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
	world = endpoint_open(hints, NULL);
	join_unattended(world, &group);
	for (size_t count = 1; count < 100000; count *= 200) {
		struct call call = plain_call(FI_COLL_ALLREDUCE, count, 0);

		/* Rank 0 posts before the others do, so its one call cannot do the work. */
		if (!job.rank)
			call_start(&group, &call);
		job_barrier(NULL);
		if (job.rank)
			call_run(&group, call);
		job_barrier(NULL);
		if (!job.rank)
			call_finish(&call);
	}
	group_close(&group);
	endpoint_close(world);
}
