/* SPDX-License-Identifier: BSD-2-Clause */
/* Closing groups, endpoints and what they use, in any order and with work in flight. */
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fixture_lower.h"
#include "fixture_process.h"
#include "fixture_traffic.h"

static void snapshot(struct call *call)
{
	memcpy(call->expected, call->memory, call->memory_size);
}

static void check_unwritten(struct call *call)
{
	CHECK(!memcmp(call->expected, call->memory, call->memory_size));
	call_release(call);
}

/* What rank 0 sent before it closed may be all that this member needs, but only once. */
static void repeat_until_it_fails(struct group *group, struct call *call)
{
	call_start(group, call);
	if (!call_wait(call)) {
		call_finish(call);
		call_start(group, call);
	}
	CHECK(call_wait(call) > 0);
	snapshot(call);
}

static void cancel_by_closing(size_t count)
{
	struct call call = plain_call(FI_COLL_ALLREDUCE, count, 0);
	struct world *world = shared_endpoint();
	struct group group = { 0 };

	group_join(world, &group);
	job_barrier(world);
	if (!job.rank) {
		call_start(&group, &call);
		progress_for(world, 2);
		group_close(&group);
		snapshot(&call);
	}
	job_barrier(world);
	if (job.rank)
		repeat_until_it_fails(&group, &call);
	CHECK_THAT(call_wait(&call) == FI_ECANCELED, "it ended with %d: %s", call.request.err,
		   call.request.text);
	job_barrier(world);
	call_run(shared_group(), plain_call(FI_COLL_ALLREDUCE, count, 0));
	check_unwritten(&call);
	group_close(&group);
}

TEST(closing, a_group_cancels_what_is_in_flight_and_breaks_it_for_all, .min_ranks = 2)
{
	shared_group();
	for (size_t count = 1; count < 100000; count *= 40)
		cancel_by_closing(count);
}

TEST(closing, an_endpoint_takes_under_a_second_though_its_peers_make_no_call, .min_ranks = 2)
{
	struct call call = plain_call(FI_COLL_ALLTOALL, 40000, 0);
	struct world *world = endpoint_open(NULL, NULL);
	struct group group = { 0 };
	double start;

	group_join(world, &group);
	job_barrier(world);
	if (!job.rank) {
		call_start(&group, &call);
		start = now_ms();
		CHECK_OK(fi_close(&world->ep->fid));
		CHECK(now_ms() - start <= 1000);
		world->ep = NULL;
		snapshot(&call);
	}
	job_barrier(NULL);
	if (job.rank)
		repeat_until_it_fails(&group, &call);
	job_barrier(NULL);
	group_close(&group);
	endpoint_close_now(world);
	check_unwritten(&call);
}

TEST(closing, a_member_that_exits_after_its_collectives_is_not_dead, .min_ranks = 2,
     .isolated = true)
{
	struct world *world = endpoint_open(NULL, NULL);
	struct group group = { 0 };

	group_join(world, &group);
	call_run_each(&group, 1);
	/* They keep reading, so they learn that the root has gone before they ask for its data. */
	if (job.rank)
		progress_for(world, 50);
	call_run(&group, plain_call(FI_COLL_SCATTER, 9000, 0));
	if (job.rank)
		progress_for(world, 50);
	call_run(&group, plain_call(FI_COLL_BROADCAST, 3, 0));
	call_run(&group, plain_call(FI_COLL_SCATTER, 3, 0));
	group_close(&group);
	endpoint_close_now(world);
}

static void use_an_endpoint(void)
{
	struct world *world = endpoint_open(NULL, NULL);
	struct group group = { 0 }, pending = { .comm_key = "nobody else joins" };

	group_join(world, &group);
	call_run_each(&group, 9000);
	if (!job.rank && job.size > 1) {
		group_start_join(world, &pending);
		group_close(&pending);
	}
	group_close(&group);
	job_barrier(NULL);
	endpoint_close_now(world);
}

TEST(closing, leaves_no_descriptor_thread_or_shared_mapping, .isolated = true)
{
	size_t descriptors, threads;

	/* A lower provider may keep something from its first use. */
	use_an_endpoint();
	descriptors = count_entries("/proc/self/fd", "*");
	threads = count_entries("/proc/self/task", "*");
	use_an_endpoint();
	CHECK_EQ(count_entries("/proc/self/fd", "*"), descriptors);
	CHECK_EQ(count_lines("/proc/self/maps", "memfd:ofi_coll"), 0);
	/* A joined thread stays listed for a moment. */
	while (count_entries("/proc/self/task", "*") > threads)
		sleep_ms(1);
}

/* As a peer does that is about to ask for a connection. */
TEST(closing, hangs_up_on_a_caller_that_has_not_spoken_yet, .ranks = 1, .isolated = true)
{
	struct sockaddr_storage name = { 0 };
	size_t len = sizeof(name), descriptors;
	struct world *world;
	int caller;

	if (skip_if(!tcp_carries_all(), "the lower provider accepts no connections"))
		return;
	world = endpoint_open(NULL, NULL);
	CHECK_OK(fi_getname(&world->ep->fid, &name, &len));
	caller = socket(name.ss_family, SOCK_STREAM, 0);
	descriptors = count_entries("/proc/self/fd", "*");
	CHECK_OK(connect(caller, (struct sockaddr *) &name, len));
	/* The provider never frees its record of the connection. */
	excuse_leaks(true);
	while (count_entries("/proc/self/fd", "*") == descriptors)
		progress(world);
	excuse_leaks(false);
	endpoint_close_now(world);
	CHECK_EQ(poll(&(struct pollfd){ caller, POLLIN, 0 }, 1, 5000), 1);
	CHECK_EQ(recv(caller, &(char){ 0 }, 1, 0), 0);
	close(caller);
}
