/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Buffers belong to the caller again after an error or a close. Rank 1 stops in the middle of an
 * exchange, and rank 0 ends it and overwrites its buffers. When rank 1 resumes, it must neither
 * write to them nor be told that what it read from them is right.
 */
#include <sys/mman.h>

#include "trouble.h"

#define SCRIBBLE 0x3c
#define CLOSE_LIMIT_MS 1000

/* How many turns each rank gets before the stop: none, the handshake, and some of the data. */
static const int moments[] = { 0, 2, 6 };

struct exchange {
	struct group group;
	struct call call;
};

static void interrupt(struct world *world, struct exchange *exchange, int turns, uint32_t timeout)
{
	team_join(world, &exchange->group);

	exchange->call = plain_call(FI_COLL_ALLTOALL, HUGE_COUNT, 0);
	call_prepare(&exchange->group, &exchange->call);
	set_timeout(&exchange->group, timeout);
	job_barrier(world);
	CHECK_OK(call_post(&exchange->call));
	for (int turn = 0; turn < 2 * turns; turn++) {
		job_barrier(NULL);
		if (turn % 2 == job.rank)
			progress(world);
	}
	pause_rank(1);
}

static void scribble(struct call *call)
{
	if (call->request.done && !call->request.err)
		call_verify(call);
	memset(call->memory, SCRIBBLE, call->memory_size);
	memset(call->expected, SCRIBBLE, call->memory_size);
}

/* `busy` is NULL on a rank that has closed its endpoint. */
static void check_aftermath(struct world *busy, struct exchange *exchange)
{
	if (job.rank)
		call_settle(&exchange->call);
	job_barrier(busy);
	if (busy)
		progress_for(busy, 30);
	job_barrier(busy);
	if (!job.rank) {
		call_verify(&exchange->call);
		call_release(&exchange->call);
	}
	group_close(&exchange->group);
}

struct trial {
	int turns;
	uint32_t timeout;
	void (*end_and_resume)(struct exchange *exchange);
};

static void run_trial(void *context)
{
	const struct trial *trial = context;
	struct exchange exchange;
	struct world *world;

	job_limit_time(50);
	world = endpoint_open(NULL, NULL);
	interrupt(world, &exchange, trial->turns, job.rank ? 0 : trial->timeout);
	if (!job.rank)
		trial->end_and_resume(&exchange);
	check_aftermath(world, &exchange);
	regroup(world, EVERYONE);
	endpoint_close(world);
}

/* Each rank of the test starts a pair for one moment, so that the pairs' waits overlap. */
static void at_each_moment(uint32_t timeout, void (*end_and_resume)(struct exchange *exchange))
{
	struct trial trial = { moments[job.rank], timeout, end_and_resume };

	CHECK_THAT(!job_run(2, run_trial, &trial), "after %d turns", trial.turns);
}

static void time_out(struct exchange *exchange)
{
	if (call_wait(&exchange->call))
		expect_error(&exchange->call.request, FI_ETIMEDOUT);
	scribble(&exchange->call);
	resume_rank(1);
}

TEST(fault_buffers, are_left_alone_after_a_timeout, .ranks = COUNT_OF(moments))
{
	at_each_moment(150, time_out);
}

static void abort_group(struct exchange *exchange)
{
	double started = now_ms();

	CHECK_OK(exchange->group.world->ops->abort(exchange->group.mc));
	call_wait(&exchange->call);
	CHECK(now_ms() - started <= CLOSE_LIMIT_MS);
	scribble(&exchange->call);
	resume_rank(1);
}

TEST(fault_buffers, are_left_alone_after_an_abort, .ranks = COUNT_OF(moments))
{
	at_each_moment(0, abort_group);
}

static void close_group(struct exchange *exchange)
{
	double started = now_ms();

	group_close(&exchange->group);
	CHECK(now_ms() - started <= CLOSE_LIMIT_MS);
	scribble(&exchange->call);
	resume_rank(1);
	if (call_wait(&exchange->call))
		expect_error(&exchange->call.request, FI_ECANCELED);
}

TEST(fault_buffers, are_left_alone_after_the_group_closes_with_a_timeout_set,
     .ranks = COUNT_OF(moments))
{
	at_each_moment(60000, close_group);
}

TEST(fault_buffers, are_left_alone_after_the_group_closes, .ranks = COUNT_OF(moments))
{
	at_each_moment(0, close_group);
}

TEST(fault_buffers, are_left_alone_after_the_endpoint_closes, .ranks = 2)
{
	for (size_t i = 0; i < COUNT_OF(moments); i++) {
		struct world *world = endpoint_open(NULL, NULL);
		struct exchange exchange;
		double started;

		interrupt(world, &exchange, moments[i], 0);
		if (!job.rank) {
			started = now_ms();
			CHECK_OK(fi_close(&world->ep->fid));
			CHECK(now_ms() - started <= CLOSE_LIMIT_MS);
			world->ep = NULL;
			scribble(&exchange.call);
			resume_rank(1);
		}
		check_aftermath(job.rank ? world : NULL, &exchange);
		endpoint_close_now(world);
	}
}

/* Rank 1 invites a large broadcast, aborts the group, and then makes no call for a while. */
static void invite_and_abort(struct group *group, void *buf, size_t size, struct request *request)
{
	struct world *world = group->world;

	CHECK_OK(fi_broadcast(world->ep, buf, size, NULL, group->addr, world->addrs[0], FI_UINT8, 0,
			      request_arm(request)));
	job_barrier(NULL);
	if (job.rank) {
		progress_for(world, 30);
		CHECK_OK(world->ops->abort(group->mc));
		request_wait(world, request);
		progress_for(world, 30);
	}
	job_barrier(NULL);
}

TEST(fault_buffers, are_not_read_after_the_close_of_a_group_that_the_receiver_aborted, .ranks = 2)
{
	const size_t size = 8 * MIB;
	void *buf = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct group healthy, aborted;
	struct world *world = team_open(&healthy);
	struct request request;

	CHECK(buf != MAP_FAILED);
	team_join(world, &aborted);
	invite_and_abort(&aborted, buf, size, &request);
	if (!job.rank) {
		progress_for(world, 30);
		group_close(&aborted);
		CHECK_OK(mprotect(buf, size, PROT_NONE));
	}
	job_barrier(NULL);
	CHECK_EQ(request_wait(world, &request), FI_ECANCELED);
	CHECK_OK(mprotect(buf, size, PROT_NONE));
	job_barrier(world);
	group_close(&aborted);
	progress_for(world, 30);
	set_timeout(&healthy, 5000);
	call_run_each(&healthy, LARGE_COUNT);
	team_close(&healthy);
	munmap(buf, size);
}
