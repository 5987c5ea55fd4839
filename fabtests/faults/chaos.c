/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Something befalls a random member at a random moment of a random program. Nobody may hang, get a
 * wrong success or blame a living member, the survivors must regroup, and nothing may be left over.
 */
#include <stdio.h>
#include <unistd.h>

#include "trouble.h"

#define DEFAULT_ROUNDS 12
#define ROUND_SECONDS 60
#define TIMEOUT_MS 200
#define MOST_OUTSTANDING 3
#define STEPS_AROUND_A_PAUSE 8

enum mishap {
	KILL,
	FORK_AND_KILL,
	RESTART,
	PAUSE,
	CLOSE,
	ABORT,
	MISMATCH,
	/* For good, which only a timeout can find. */
	STOP,
};

struct round {
	uint64_t seed;
	int ranks, victim, outstanding;
	enum mishap mishap;
	bool shm, during_join, is_first_join, sleeps;
	char nodes[MAX_RANKS];
	const char *mover;
};

static bool kills(const struct round *round)
{
	return round->mishap <= RESTART;
}

static uint64_t draw(uint64_t *state, uint64_t bound)
{
	*state = mix(*state, 0);
	return *state % bound;
}

static struct round plan_round(uint64_t seed, bool stops)
{
	static const char *const movers[] = { "auto", "copy", "stream", "cma" };
	struct round round = { .seed = seed };
	int nodes = draw(&seed, 3) + 1;

	round.ranks = 2 + draw(&seed, 5);
	round.victim = draw(&seed, round.ranks);
	round.outstanding = 1 + draw(&seed, MOST_OUTSTANDING);
	round.mishap = stops ? STOP : draw(&seed, STOP);
	round.shm = draw(&seed, 4);
	round.mover = movers[draw(&seed, COUNT_OF(movers))];
	round.during_join = (round.mishap <= PAUSE || stops) && !draw(&seed, 4);
	/* A member that dies before it has ever been seen is given 25 s to start. */
	round.is_first_join =
		!round.during_join || !kills(&round) || (job.rounds && !draw(&seed, 32));
	for (int rank = 0; rank < round.ranks; rank++)
		round.nodes[rank] = 'a' + draw(&seed, nodes);
	round.sleeps = draw(&seed, 8);

	return round;
}

static struct call plan_call(const struct round *round, uint64_t step)
{
	static const enum fi_datatype datatypes[] = { FI_UINT8, FI_INT32, FI_UINT64, FI_DOUBLE };
	uint64_t state = mix(round->seed, step + 1);
	struct call call = { .kind = draw(&state, ALL_KINDS) };
	size_t most = (size_t) 1 << draw(&state, 18);

	call.count = 1 + draw(&state, most);
	call.datatype = datatypes[draw(&state, COUNT_OF(datatypes))];
	call.op = draw(&state, 2) ? FI_SUM : FI_MAX;
	call.root = draw(&state, round->ranks);
	call.in_place = draw(&state, 2);
	return call;
}

/* Only the nine standard collectives, in which every member's arguments must be equal. */
static void spoil(const struct round *round, struct call *call)
{
	uint64_t state = ~round->seed, what = draw(&state, 5);

	if (what == 0 && kind_has_root(call->kind))
		call->root = (call->root + 1) % round->ranks;
	else if (what == 1 && kind_reduces(call->kind))
		call->op = FI_MIN;
	else if (what == 2 && call->kind != FI_COLL_BARRIER)
		call->datatype = FI_FLOAT;
	else if (what == 3 && call->kind != FI_COLL_BARRIER)
		call->count += 1 + draw(&state, 4 * call->count);
	else
		call->kind = (call->kind + 1 + draw(&state, STANDARD_KINDS - 1)) % STANDARD_KINDS;
}

static struct call next_call(const struct round *round, uint64_t step)
{
	struct call call = plan_call(round, step);

	if (round->mishap == MISMATCH && step == round->seed % 8) {
		call.kind %= STANDARD_KINDS;
		if (job.rank == round->victim)
			spoil(round, &call);
	}
	return call;
}

static void light_fuse(const struct round *round)
{
	uint64_t state = round->seed + 1;
	long delay = 1 + draw(&state, 100000L << draw(&state, round->mishap == PAUSE ? 6 : 10));

	if (job.rank != round->victim || (round->mishap > PAUSE && round->mishap != STOP))
		return;
	if (round->mishap == FORK_AND_KILL)
		fork_helper(draw(&state, 2));
	if (round->mishap != RESTART && round->mishap != PAUSE)
		launch_expect_loss(job.launch, job.rank);
	/* First, since a process that has stopped sets no timer. */
	if (round->mishap == PAUSE)
		signal_self_after(SIGCONT, delay + (300 + draw(&state, 900)) * 1000000L);
	signal_self_after(kills(round) ? SIGKILL : SIGSTOP, delay);
}

/* Returns whether the victim goes on with the program. */
static bool misbehave(const struct round *round, struct group *group, uint64_t step)
{
	if (job.rank != round->victim || step != round->seed % 8)
		return true;
	if (round->mishap == CLOSE)
		group_close(group);
	if (round->mishap == ABORT)
		CHECK_OK(group->world->ops->abort(group->mc));
	return group->mc;
}

/* Unless a member only pauses, the program has no end, and only the mishap stops it. */
static struct request run_program(const struct round *round, struct group *group)
{
	uint64_t steps = round->mishap == PAUSE ? STEPS_AROUND_A_PAUSE : UINT64_MAX;
	struct call calls[MOST_OUTSTANDING] = { 0 };
	struct request failure = { 0 };
	uint64_t posted = 0;

	for (uint64_t settled = 0; settled < steps; settled++) {
		struct call *call = &calls[settled % MOST_OUTSTANDING];

		for (; posted < MIN(settled + round->outstanding, steps); posted++) {
			if (!misbehave(round, group, posted)) {
				steps = posted;
				break;
			}
			calls[posted % MOST_OUTSTANDING] = next_call(round, posted);
			call_start(group, &calls[posted % MOST_OUTSTANDING]);
		}
		if (settled == steps)
			break;
		while (round->sleeps && !call->request.done)
			read_blocking(group->world->cq);
		if (!call_settle(call)) {
			CHECK_THAT(!failure.err,
				   "a collective succeeded after an earlier one failed");
		} else if (!failure.err) {
			failure = call->request;
			steps = posted;
		}
	}
	return failure;
}

static void check_blame(const struct round *round, struct group *group,
			const struct request *failure)
{
	static const int errors[] = {
		[PAUSE] = 0, [CLOSE] = FI_ECANCELED, [ABORT] = FI_ECANCELED, [MISMATCH] = FI_EINVAL
	};

	if (round->mishap == STOP || !group->mc)
		return;
	if (kills(round))
		expect_death(failure, round->victim);
	else
		CHECK_THAT(failure->err == errors[round->mishap], "it ended with '%s'",
			   failure->text);
	CHECK_EQ(failed_ranks(group), kills(round) ? RANK(round->victim) : 0);
}

static void meet_the_mishap(const struct round *round, struct world *world)
{
	struct group earlier = { 0 }, group = { 0 };
	struct request failure;

	if (!round->is_first_join)
		team_join(world, &earlier);
	if (round->during_join)
		light_fuse(round);
	group_start_join(world, &group);
	if (!round->during_join) {
		group_check_joined(&group);
		job_barrier(world);
		light_fuse(round);
	}
	for (; !group.join.done; sleep_ms(0.1))
		progress(world);
	failure = group.join;
	if (!group_wait_join(&group)) {
		set_timeout(&group, round->mishap == STOP ? TIMEOUT_MS : 0);
		failure = run_program(round, &group);
	}
	while (job.rank == round->victim && (kills(round) || round->mishap == STOP))
		pause();
	check_blame(round, &group, &failure);
	/* A member that has closed the group does nothing more to tell the others. */
	job_barrier(group.mc ? world : NULL);
	group_close(&group);
	group_close(&earlier);
}

/* A join would wait for a process that is at the address, so in one it starts only afterwards. */
static struct world *come_back(const struct round *round, const struct world_options *options)
{
	struct world *world = round->during_join ? NULL : open_second_life(options);

	job_barrier(world);
	return world ?: open_second_life(options);
}

static void play(void *context)
{
	const struct round *round = context;
	struct world_options options = { .cq_wait = round->sleeps ? FI_WAIT_UNSPEC : FI_WAIT_NONE };
	bool restarts = round->mishap == RESTART && job.rank == round->victim;
	bool loses = round->mishap < RESTART || round->mishap == STOP;
	struct holdings before = holdings_now();
	struct group again = group_of(EVERYONE & ~(loses ? RANK(round->victim) : 0));
	struct world *world;

	job_limit_time(ROUND_SECONDS);
	setting("SHM", "%d", round->shm);
	setting("SHM_MOVER", "%s", round->mover);
	setting("TIMEOUT_MS", "%d", round->mishap == STOP && round->during_join ? PATIENCE_MS : 0);
	setting_nodes(round->nodes);
	if (restarts && is_second_life()) {
		world = come_back(round, &options);
	} else {
		world = restarts ? open_first_life(&options) : endpoint_open(NULL, &options);
		meet_the_mishap(round, world);
	}
	job_barrier(world);
	if (round->mishap == STOP) {
		regroup(world, EVERYONE & ~RANK(round->victim));
	} else {
		group_join(world, &again);
		call_run(&again, plain_call(FI_COLL_ALLREDUCE, LARGE_COUNT, 0));
		group_close(&again);
	}
	endpoint_close(world);
	check_holdings(before);
}

static void play_rounds(bool stops)
{
	static const char *const mishaps[] = { "kill",	"fork and kill", "restart",  "pause",
					       "close", "abort",	 "mismatch", "stop" };
	uint64_t first = job.seed, failures = 0;

	for (; job.seed < first + (job.rounds ?: DEFAULT_ROUNDS); job.seed++) {
		struct round round = plan_round(mix(job.seed, 0), stops);

		job_limit_time(2 * ROUND_SECONDS);
		if (!job_run(round.ranks, play, &round))
			continue;
		failures++;
		fprintf(stderr,
			"--seed %llu --rounds 1 failed: %s of rank %d%s, nodes %s, shm %d, mover "
			"%s\n",
			(unsigned long long) job.seed, mishaps[round.mishap], round.victim,
			round.during_join ? " in the join" : "", round.nodes, round.shm,
			round.mover);
	}
	CHECK_EQ(failures, 0);
}

TEST(fault_chaos, no_hang_no_wrong_success_and_no_false_blame, .ranks = 1)
{
	play_rounds(false);
}

TEST(fault_chaos_timeout, finds_a_member_that_stays_stopped, .ranks = 1)
{
	play_rounds(true);
}
