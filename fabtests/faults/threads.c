/* SPDX-License-Identifier: BSD-2-Clause */
/* Several threads on one endpoint. ThreadSanitizer runs this suite too. */
#include <pthread.h>
#include <sched.h>

#include "trouble.h"

#define WORKERS 3

struct crew {
	struct world *world;
	atomic_int next_worker;
	atomic_bool dismissed;
};

static pthread_t start_thread(void *(*body)(void *), void *argument)
{
	pthread_t thread;

	CHECK_OK(pthread_create(&thread, NULL, body, argument));
	return thread;
}

static struct world *open_threaded(enum fi_threading threading, enum fi_progress progress_model)
{
	struct world_options options = { .cq_wait = FI_WAIT_UNSPEC, .eq_wait = FI_WAIT_UNSPEC };
	struct fi_info *hints = endpoint_hints(FI_COLLECTIVE);

	hints->domain_attr->threading = threading;
	hints->domain_attr->data_progress = progress_model;
	return endpoint_open(hints, &options);
}

static void *read_until_dismissed(void *argument)
{
	struct crew *crew = argument;

	while (!crew->dismissed)
		read_blocking(crew->world->cq);
	return NULL;
}

/* Worker 0 never reads the CQ, so the blocked reader has to wake for what it posts. */
static void *work(void *argument)
{
	static const char *const keys[WORKERS] = { "one", "two", "three" };
	struct crew *crew = argument;
	int worker = crew->next_worker++;

	for (int cycle = 0; cycle < 3; cycle++) {
		struct group group = { .comm_key = keys[worker] };

		group_join(crew->world, &group);
		for (enum fi_coll_kind kind = 0; kind < ALL_KINDS; kind++) {
			struct call call = plain_call(
				kind, cycle == worker && kind % 4 == 3 ? 10 * KIB : 7, cycle);

			call_start(&group, &call);
			while (!worker && !call.request.done)
				sched_yield();
			call_finish(&call);
		}
		group_close(&group);
	}
	return NULL;
}

static void run_crew(enum fi_progress progress_model)
{
	struct crew crew = { .world = open_threaded(FI_THREAD_SAFE, progress_model) };
	pthread_t reader = start_thread(read_until_dismissed, &crew), workers[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		workers[i] = start_thread(work, &crew);
	for (int i = 0; i < WORKERS; i++)
		CHECK_OK(pthread_join(workers[i], NULL));
	crew.dismissed = true;
	CHECK_OK(fi_cq_signal(crew.world->cq));
	CHECK_OK(pthread_join(reader, NULL));
	endpoint_close(crew.world);
}

TEST(fault_threads, work_on_their_own_groups_beside_a_blocking_read, .ranks = 3)
{
	run_crew(FI_PROGRESS_MANUAL);
}

TEST(fault_threads, work_beside_automatic_progress, .ranks = 3)
{
	run_crew(FI_PROGRESS_AUTO);
}

static void *abort_soon(void *argument)
{
	struct group *group = argument;

	sleep_ms(20);
	CHECK_OK(group->world->ops->abort(group->mc));
	return NULL;
}

/* Rank 0's second thread aborts the group while its first is asleep in a read, and then busy. */
static void abort_from_a_thread(struct world *world)
{
	for (int busy = 0; busy < 2; busy++) {
		struct call call = plain_call(FI_COLL_ALLREDUCE, 3000, 0);
		pthread_t thread = 0;
		struct group group;

		team_join(world, &group);
		/* With one step, all that rank 1 needs would be on its way before the abort. */
		CHECK_OK(world->ops->force_algorithm(group.mc, FI_COLL_ALLREDUCE, "split"));
		if (!job.rank)
			thread = start_thread(abort_soon, &group);
		while (busy && !call_try(&group, call))
			;
		if (job.rank)
			job_barrier(world);
		call_start(&group, &call);
		while (!call.request.done)
			read_blocking(world->cq);
		CHECK_EQ(call_settle(&call), FI_ECANCELED);
		if (!job.rank) {
			CHECK_OK(pthread_join(thread, NULL));
			job_barrier(world);
		}
		job_barrier(world);
		group_close(&group);
	}
	endpoint_close(world);
}

TEST(fault_threads, abort_a_group_of_a_thread_safe_endpoint, .ranks = 2)
{
	abort_from_a_thread(open_threaded(FI_THREAD_SAFE, FI_PROGRESS_AUTO));
}

TEST(fault_threads, abort_a_group_of_another_threads_domain, .ranks = 2)
{
	abort_from_a_thread(open_threaded(FI_THREAD_DOMAIN, FI_PROGRESS_MANUAL));
}

static void *read_events(void *argument)
{
	struct crew *crew = argument;

	while (!crew->dismissed)
		progress_eq(crew->world->eq);
	return NULL;
}

/* An EQ belongs to the fabric, so FI_THREAD_DOMAIN lets another thread read it. */
TEST(fault_threads, read_the_eq_of_another_threads_domain, .ranks = 2)
{
	struct crew crew = { .world = open_threaded(FI_THREAD_DOMAIN, FI_PROGRESS_MANUAL) };
	pthread_t reader = start_thread(read_events, &crew);
	struct group first = { 0 };

	group_join(crew.world, &first);
	for (int cycle = 0; cycle < 10; cycle++) {
		struct group next = { 0 };

		group_start_join(crew.world, &next);
		call_run_each(&first, 50);
		group_check_joined(&next);
		call_run(&next, plain_call(FI_COLL_ALLREDUCE, 50, 0));
		group_close(&next);
	}
	crew.dismissed = true;
	CHECK_OK(pthread_join(reader, NULL));
	team_close(&first);
}

TEST(fault_threads, automatic_progress_notices_a_death_with_no_call, .ranks = 3)
{
	struct call call = plain_call(FI_COLL_BARRIER, 0, 0);
	struct group group;

	team_join(open_threaded(FI_THREAD_SAFE, FI_PROGRESS_AUTO), &group);
	lose(2, SIGKILL);
	call_start(&group, &call);
	while (!failed_ranks(&group))
		sleep_ms(10);
	call_settle(&call);
	expect_death(&call.request, 2);
	team_close(&group);
}
