/* SPDX-License-Identifier: BSD-2-Clause */
/* Cases about the making, use and freeing of communicators. */
#include <malloc.h>
#include <stdio.h>

#include "test.h"

/* MPICH has 2,048 context ids. */
#ifdef MPICH
#define LIVE_COMMUNICATORS 2000
#else
#define LIVE_COMMUNICATORS 3000
#endif
#define UNUSED_COMMUNICATORS 50

void split_communicators_work(void)
{
	struct twins twins;
	MPI_Comm half;

	MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, -world_rank, &half);
	twins = twins_of(half);
	compare_moves(&twins, 6, true);
	compare_reductions(&twins, 5);
	check_sum(MPI_COMM_WORLD, 1);
	check_sum(MPI_COMM_SELF, 2);
	MPI_Comm_free(&twins.own);
	MPI_Comm_free(&half);
}

/* Handles, ids and keys come back, for other members and in other orders. */
void freed_communicators_make_way_for_new_ones(void)
{
	for (int round = 0; round < 24; round++) {
		int mine, root;
		MPI_Request request;
		MPI_Comm comm;

		if (round % 4 < 2)
			MPI_Comm_dup(MPI_COMM_WORLD, &comm);
		else
			MPI_Comm_split(MPI_COMM_WORLD, world_rank < round % world_size,
				       round % 8 < 4 ? world_rank : -world_rank, &comm);
		if (round % 3 == 0) {
			MPI_Comm_rank(comm, &mine);
			root = mine + round;
			MPI_Ibcast(&root, 1, MPI_INT, 0, comm, &request);
			MPI_Wait(&request, MPI_STATUS_IGNORE);
			CHECK(root == round);
		}
		if (round % 5)
			check_sum(comm, round);
		MPI_Comm_free(&comm);
	}
}

void thousands_of_communicators_can_be_live(void)
{
	static MPI_Comm comms[LIVE_COMMUNICATORS];

	for (int i = 0; i < LIVE_COMMUNICATORS; i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
	for (int i = 0; i < LIVE_COMMUNICATORS; i++)
		check_sum(comms[i], i);
	for (int i = LIVE_COMMUNICATORS - 1; i >= 0; i -= 100)
		check_sum(comms[i], -i);
	for (int i = 0; i < LIVE_COMMUNICATORS; i++)
		MPI_Comm_free(&comms[i]);
}

/* Heap bytes for each of many copies of the world. */
static size_t cost_of_a_copy(const char *preference)
{
	MPI_Comm comms[UNUSED_COMMUNICATORS];
	size_t before, after;
	MPI_Info info;

	MPI_Info_create(&info);
	MPI_Info_set(info, "ompi_comm_coll_preference", preference);
	before = mallinfo2().uordblks;
	for (size_t i = 0; i < UNUSED_COMMUNICATORS; i++)
		MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comms[i]);
	after = mallinfo2().uordblks;
	for (size_t i = 0; i < UNUSED_COMMUNICATORS; i++)
		MPI_Comm_free(&comms[i]);
	MPI_Info_free(&info);
	return after > before ? (after - before) / UNUSED_COMMUNICATORS : 0;
}

/* Only the component hears of a communicator before its first collective. */
void unused_communicators_cost_next_to_nothing(void)
{
	size_t without = cost_of_a_copy("^ofi"), with = cost_of_a_copy("ofi");

	snprintf(context, sizeof(context), "(%zu bytes with it, %zu without)", with, without);
	CHECK(with < without + 2048);
}

/* The third has the same members in another order, and in the preload library the first's key. */
void duplicates_may_start_in_opposite_orders(void)
{
	MPI_Request requests[3];
	struct counts then;
	MPI_Comm comms[3];
	int sums[3];

	MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
	MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
	MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comms[2]);
	then = counts_now();
	for (int step = 0; step < 3; step++) {
		int i = world_rank % 2 ? 2 - step : step;

		start_sum(comms[i], 100 * i, &sums[i], &requests[i]);
	}
	for (int i = 0; i < 3; i++) {
		MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
		CHECK(sums[i] == serial_sum(100 * i));
		MPI_Comm_free(&comms[i]);
	}
	check_counts(then, 3, 0);
}

void communicator_may_be_freed_with_a_call_pending(void)
{
	MPI_Request request;
	MPI_Comm comm;
	int sum;

	/* Open MPI 4's own nonblocking collectives do not survive this. */
	if (!carrying)
		return;
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	start_sum(comm, 3, &sum, &request);
	MPI_Comm_free(&comm);
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	check_sum(comm, 4);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(sum == serial_sum(3));
	MPI_Comm_free(&comm);
}

void blocking_calls_may_overlap_idup(void)
{
	MPI_Comm parent, child;
	MPI_Request request;

	MPI_Comm_dup(MPI_COMM_WORLD, &parent);
	MPI_Comm_idup(parent, &child, &request);
	for (int i = 0; i < 20; i++) {
		int done, sum = world_rank + i;

		/* The ranks get through the duplication at different paces. */
		if (i % (world_rank + 1) == 0)
			MPI_Test(&request, &done, MPI_STATUS_IGNORE);
		MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, parent);
		CHECK(sum == serial_sum(i));
	}
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	check_sum(child, 5);
	MPI_Comm_free(&child);
	MPI_Comm_free(&parent);
}

/* Each gets an id that others have had, with other members, and that ranks outside it still hold.
 */
void groups_may_make_communicators_again_and_again(void)
{
	MPI_Group everyone, group;

	MPI_Comm_group(MPI_COMM_WORLD, &everyone);
	for (int round = 0; round < 40; round++) {
		int range[][3] = { { round % world_size, world_size - 1, 1 + round % 2 } }, own;
		MPI_Comm comm;

		MPI_Group_range_incl(everyone, 1, range, &group);
		MPI_Group_rank(group, &own);
		if (own != MPI_UNDEFINED) {
			MPI_Comm_create_group(MPI_COMM_WORLD, group, round, &comm);
			if (round % 3)
				check_sum(comm, round);
			MPI_Comm_free(&comm);
		}
		MPI_Group_free(&group);
	}
	MPI_Group_free(&everyone);
}
