/* SPDX-License-Identifier: BSD-2-Clause */
/* How communicators start, are derived and fail. */
#include <signal.h>
#include <stdio.h>

#include "test.h"

void libfabric_is_loaded_only_between_nodes(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	bool is_loaded = false;
	char line[4096];

	CHECK(maps);
	check_sum(world, 1);
	while (fgets(line, sizeof(line), maps))
		is_loaded |= strstr(line, "/libfabric.so") != NULL;
	fclose(maps);
	CHECK(is_loaded == spans_nodes && !strcmp(ofi_coll_network(world), "none") != spans_nodes);
}

void derived_communicators_outlive_their_parent(void)
{
	struct ofi_coll_comm *copy, *half, *rest;

	OK(ofi_coll_duplicate(world, &copy) || ofi_coll_split(copy, rank % 2, -rank, &half));
	OK(ofi_coll_split(world, rank ? 0 : OFI_COLL_NO_COLOR, 0, &rest));
	CHECK(ofi_coll_size(half) == (size + 1 - rank % 2) / 2 &&
	      ofi_coll_rank(half) == (size - 1 - rank) / 2);
	CHECK(rank ? ofi_coll_rank(rest) == rank - 1 : !rest);
	check_sum(copy, 1);
	ofi_coll_free(world);
	ofi_coll_free(copy);
	if (rest)
		check_sum(rest, 2);
	ofi_coll_free(rest);
	check_sum(half, 3);
	world = half;
}

void subsets_need_no_order_and_a_new_name(void)
{
	struct ofi_coll_comm *subsets[2], *again, *copy;
	struct ofi_coll_request *early;
	int backwards[MAX_RANKS], first = rank % 2, value = rank;

	for (int i = 0; i < size; i++)
		backwards[i] = size - 1 - i;
	/* Its data reaches the odd ranks before they have made it. */
	OK(ofi_coll_subset(world, backwards, size, first, &subsets[first]));
	if (!first)
		OK(ofi_coll_broadcast(subsets[0], &value, 1, OFI_COLL_INT32, size - 1, &early));
	check_sum(world, 1);
	OK(ofi_coll_subset(world, backwards, size, !first, &subsets[!first]));
	OK(first ? ofi_coll_broadcast(subsets[0], &value, 1, OFI_COLL_INT32, size - 1, NULL)
		 : ofi_coll_wait(&early));
	CHECK(value == 0 && ofi_coll_rank(subsets[1]) == size - 1 - rank);
	OK(ofi_coll_duplicate(subsets[1], &copy));
	check_sum(copy, 2);
	FAILS(ofi_coll_subset(world, backwards, size, 0, &again), EINVAL, "name before");
	ofi_coll_free(subsets[0]);
	FAILS(ofi_coll_subset(world, backwards, size, 0, &again), EINVAL, "name before");
	ofi_coll_free(subsets[1]);
	ofi_coll_free(copy);
}

void an_abort_reaches_collectives_and_receives(void)
{
	struct ofi_coll_comm *copy;
	int value;

	OK(ofi_coll_duplicate(world, &copy));
	check_sum(copy, 1);
	check_sum(world, 1);
	if (rank == 0)
		OK(ofi_coll_abort(copy));
	else
		FAILS(ofi_coll_receive(copy, &value, 1, OFI_COLL_INT32, 0, 0, NULL), ECANCELED,
		      "rank 0 aborted");
	FAILS(ofi_coll_barrier(copy, NULL), ECANCELED, "rank 0 aborted");
	check_sum(world, 2);
	ofi_coll_free(copy);
}

void a_mismatch_names_both_calls(void)
{
	int values[3] = { 0 };

	if (size > 1) {
		FAILS(ofi_coll_allreduce(world, values, values, rank ? 2 : 3, OFI_COLL_INT32,
					 OFI_COLL_SUM, NULL),
		      EINVAL, "count 3");
		CHECK(strstr(ofi_coll_error(), "count 2"));
	}
	OK(launch_barrier(job));
}

static void lose_last_rank(void)
{
	check_sum(world, 1);
	OK(launch_barrier(job));
	if (rank < size - 1)
		return;
	launch_expect_loss(job, rank);
	raise(SIGKILL);
}

static void check_blame(void)
{
	int failed[MAX_RANKS], count = MAX_RANKS;
	char text[64];

	snprintf(text, sizeof(text), "dead member: rank %d died", size - 1);
	CHECK(strstr(ofi_coll_error(), text));
	OK(ofi_coll_failed_ranks(world, failed, &count));
	CHECK(count == 1 && *failed == size - 1);
}

void survivors_shrink_after_a_death(void)
{
	struct ofi_coll_comm *survivors;

	if (size == 1)
		return;
	lose_last_rank();
	CHECK(ofi_coll_barrier(world, NULL) == -ECONNRESET);
	check_blame();
	OK(ofi_coll_shrink(world, &survivors));
	CHECK(ofi_coll_size(survivors) == size - 1 && ofi_coll_rank(survivors) == rank);
	check_sum(survivors, 2);
	ofi_coll_free(survivors);
}

void a_receive_from_a_dead_rank_names_it(void)
{
	int value;

	if (size == 1)
		return;
	lose_last_rank();
	CHECK(ofi_coll_receive(world, &value, 1, OFI_COLL_INT32, size - 1, 0, NULL) == -ECONNRESET);
	check_blame();
}

void one_ranks_failure_to_start_is_everyones(void)
{
	struct ofi_coll_config config = job_config();
	struct ofi_coll_comm *second;
	char text[64];

	snprintf(text, sizeof(text), "rank %d: a setting is not valid", size - 1);
	if (rank == size - 1)
		setenv("FI_OFI_COLL_STALL_MS", "soon", true);
	FAILS(ofi_coll_init(&config, &second), EINVAL, text);
	unsetenv("FI_OFI_COLL_STALL_MS");
	config.provider = "no_such_provider";
	if (spans_nodes)
		FAILS(ofi_coll_init(&config, &second), ENODATA,
		      "rank 0: libfabric offers no no_such");
	else
		OK(ofi_coll_init(&config, &second));
	ofi_coll_free(second);
	check_sum(world, 1);
}
