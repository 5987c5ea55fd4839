/* SPDX-License-Identifier: BSD-2-Clause */
/* A group's requests run side by side, and yet act as if each had waited for the one before. */
#include <sched.h>

#include "fixture_call.h"

#define MAX_STEPS 48

/* Takes one completion at a time, which must be that of the oldest request. */
static void complete_in_order(struct world *world, struct request *const *requests, size_t count)
{
	for (size_t next = 0; next < count;) {
		struct fi_cq_tagged_entry entry;

		if (!cq_dispatch(world->cq, &entry, fi_cq_read(world->cq, &entry, 1))) {
			sched_yield();
			continue;
		}
		CHECK_THAT(requests[next]->done, "a later request completed before number %zu",
			   next);
		CHECK_OK(requests[next++]->err);
	}
}

static bool has_its_data(const struct call *call)
{
	return !memcmp(call->memory, call->expected, call->memory_size);
}

/* The last rank is the first call's root, and holds back until the later calls' data has landed. */
TEST(overlap, later_requests_move_data_while_the_first_waits_and_complete_after_it, .min_ranks = 3)
{
	struct request *requests[8];
	struct call calls[COUNT_OF(requests)];
	struct world *world = shared_endpoint();
	bool is_late = job.rank == job.size - 1;
	struct group group = { 0 };

	group_join(world, &group);
	CHECK_OK(world->ops->force_algorithm(group.mc, FI_COLL_BROADCAST, "flat"));
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		calls[i] = plain_call(FI_COLL_BROADCAST, 5, i ? (int) i % 2 : job.size - 1);
		call_prepare(&group, &calls[i]);
		requests[i] = &calls[i].request;
	}
	for (size_t i = 0; i < COUNT_OF(calls) && !is_late; i++)
		CHECK_OK(call_post(&calls[i]));
	for (size_t i = 1; i < COUNT_OF(calls) && !is_late; i++)
		while (!has_its_data(&calls[i]))
			progress(world);
	job_barrier(world);
	for (size_t i = 0; i < COUNT_OF(calls) && !is_late; i++)
		CHECK(!requests[i]->done);
	job_barrier(NULL);
	for (size_t i = 0; i < COUNT_OF(calls) && is_late; i++)
		CHECK_OK(call_post(&calls[i]));
	complete_in_order(world, requests, COUNT_OF(requests));
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		call_finish(&calls[i]);
	job_barrier(world);
	group_close(&group);
}

/* A call on parts of one array, which it names by their first elements. */
struct step {
	enum fi_coll_kind kind;
	int root;
	size_t from, to, count;
};

static const enum fi_coll_kind kinds[] = { FI_COLL_BROADCAST, FI_COLL_ALLREDUCE, FI_COLL_REDUCE,
					   FI_COLL_ALLGATHER, FI_COLL_ALLTOALL,	 FI_COLL_SCAN,
					   FI_COLL_ALLGATHERV };

static ssize_t post(struct group *group, const struct step *step, uint64_t *array, void *context)
{
	uint64_t *from = array + step->from, *to = array + step->to;
	size_t count = step->count, counts[MAX_RANKS], offsets[MAX_RANKS];
	fi_addr_t addr = group->addr, root = group->world->addrs[step->root];
	struct fi_coll_ops *ops = group->world->ops;
	struct fid_ep *ep = group->world->ep;

	switch (step->kind) {
	case FI_COLL_BROADCAST:
		return fi_broadcast(ep, to, count, NULL, addr, root, FI_UINT64, 0, context);
	case FI_COLL_ALLREDUCE:
		return fi_allreduce(ep, from, count, NULL, to, NULL, addr, FI_UINT64, FI_SUM, 0,
				    context);
	case FI_COLL_REDUCE:
		return fi_reduce(ep, from, count, NULL, to, NULL, addr, root, FI_UINT64, FI_SUM, 0,
				 context);
	case FI_COLL_ALLGATHER:
		return fi_allgather(ep, from, count, NULL, to, NULL, addr, FI_UINT64, 0, context);
	case FI_COLL_ALLTOALL:
		return fi_alltoall(ep, from, count, NULL, to, NULL, addr, FI_UINT64, 0, context);
	case FI_COLL_SCAN:
		return ops->scan(ep, from, count, to, addr, FI_UINT64, FI_SUM, 0, context);
	default:
		for (int rank = 0; rank < job.size; rank++) {
			counts[rank] = count;
			offsets[rank] = (job.size - 1 - rank) * count;
		}
		return ops->allgatherv(ep, from, count, to, counts, offsets, addr, FI_UINT64, 0,
				       context);
	}
}

/* What one rank's array gives to another's. No step's input overlaps its result. */
static void contribute(const struct step *step, int sender, const uint64_t *source, int receiver,
		       uint64_t *target)
{
	const uint64_t *from = source + step->from;
	size_t count = step->count, bytes = count * sizeof(*from);
	uint64_t *to = target + step->to;

	switch (step->kind) {
	case FI_COLL_BROADCAST:
		if (sender == step->root)
			memmove(to, source + step->to, bytes);
		return;
	case FI_COLL_ALLGATHER:
		memcpy(to + sender * count, from, bytes);
		return;
	case FI_COLL_ALLGATHERV:
		memcpy(to + (job.size - 1 - sender) * count, from, bytes);
		return;
	case FI_COLL_ALLTOALL:
		memcpy(to + sender * count, from + receiver * count, bytes);
		return;
	default:
		if ((step->kind == FI_COLL_REDUCE && receiver != step->root) ||
		    (step->kind == FI_COLL_SCAN && sender > receiver))
			return;
		for (size_t i = 0; i < count; i++)
			to[i] = (sender ? to[i] : 0) + from[i];
	}
}

/*
 * Posts all steps without waiting, the late rank after all others, and compares with a serial run.
 */
static void check_steps(const struct step *steps, size_t count, size_t length, int late)
{
	uint64_t *serial = must_alloc(job.size * length * sizeof(*serial));
	uint64_t *array = must_alloc(length * sizeof(*array));
	struct request requests[MAX_STEPS], *order[MAX_STEPS];
	struct group *group = shared_group();

	for (size_t i = 0; i < job.size * length; i++)
		serial[i] = mix(job.seed, i);
	memcpy(array, serial + job.rank * length, length * sizeof(*array));
	for (const struct step *step = steps; step < steps + count; step++)
		for (int to = 0; to < job.size; to++)
			for (int from = 0; from < job.size; from++)
				contribute(step, from, serial + from * length, to,
					   serial + to * length);

	job_barrier(group->world);
	if (job.rank == late)
		job_barrier(NULL);
	for (size_t i = 0; i < count; i++) {
		order[i] = &requests[i];
		CHECK_OK(post(group, &steps[i], array, request_arm(order[i])));
	}
	if (job.rank != late)
		job_barrier(NULL);
	complete_in_order(group->world, order, count);
	for (size_t i = 0; i < length; i++)
		CHECK_THAT(array[i] == serial[job.rank * length + i], "element %zu differs", i);
	free(array);
	free(serial);
}

/*
 * The first step's input is at 2n and its result at 5n. It cannot end before the last rank posts.
 */
static void check_after_an_allreduce(struct step (*second)(size_t n))
{
	static const size_t counts[] = { 1, 200, 6000 };

	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		size_t n = counts[i];
		struct step steps[] = {
			{ FI_COLL_ALLREDUCE, .from = 2 * n, .to = 5 * n, .count = n }, second(n)
		};

		check_steps(steps, COUNT_OF(steps), 8 * n, job.size - 1);
	}
}

static struct step read_the_results_last_element(size_t n)
{
	return (struct step){ FI_COLL_SCAN, .from = 6 * n - 1, .to = 0, .count = n };
}

TEST(overlap, a_call_that_reads_an_unfinished_result_sees_it)
{
	check_after_an_allreduce(read_the_results_last_element);
}

static struct step write_the_inputs_last_element(size_t n)
{
	return (struct step){ FI_COLL_BROADCAST, .from = 0, .to = 3 * n - 1, .count = n };
}

TEST(overlap, a_call_that_overwrites_an_unfinished_input_waits_for_it_to_be_read)
{
	check_after_an_allreduce(write_the_inputs_last_element);
}

static struct step write_the_results_first_element(size_t n)
{
	return (struct step){ FI_COLL_SCAN, .from = 0, .to = 4 * n + 1, .count = n };
}

TEST(overlap, a_call_that_overwrites_an_unfinished_result_has_the_last_word)
{
	check_after_an_allreduce(write_the_results_first_element);
}

/* Input and result lie anywhere in opposite halves of the array. */
static struct step draw_step(uint64_t seed, size_t most, size_t half)
{
	struct step step = { .kind = kinds[mix(seed, 0) % COUNT_OF(kinds)],
			     .count = 1 + mix(seed, 1) % most,
			     .root = (int) (mix(seed, 2) % job.size) };
	size_t room = half - step.count * job.size, side = mix(seed, 3) % 2;

	step.from = side * half + mix(seed, 4) % room;
	step.to = !side * half + mix(seed, 5) % room;
	return step;
}

TEST(overlap, calls_on_random_parts_of_one_array_give_the_serial_result)
{
	static const size_t limits[] = { 3, 40, 500, 3000 };

	for (unsigned int round = 0; round < (job.rounds ?: 8); round++) {
		size_t most = limits[round % COUNT_OF(limits)], half = 4 * most * job.size;
		struct step steps[MAX_STEPS];

		for (size_t i = 0; i < MAX_STEPS; i++)
			steps[i] = draw_step(mix(job.seed, round * MAX_STEPS + i), most, half);
		check_steps(steps, MAX_STEPS, 2 * half, (int) (round % job.size));
	}
}
