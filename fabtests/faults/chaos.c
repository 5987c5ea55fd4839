/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Kills, stops or mismatches a random member at a random moment of a random program. Nobody may
 * hang or get a wrong success, the survivors must regroup, and nothing may be left over.
 */
#include <stdio.h>
#include <unistd.h>

#include "trouble.h"

#define DEFAULT_ROUNDS 12
#define ROUND_SECONDS 30
#define TIMEOUT_MS 200
#define MOST_OUTSTANDING 3

enum mishap {
	KILL,
	STOP,
	MISMATCH,
};

struct round {
	uint64_t seed;
	int ranks, victim, outstanding;
	enum mishap mishap;
	bool shm, timeout, during_join, sleeps;
	char nodes[MAX_RANKS];
	const char *mover;
};

static uint64_t draw(uint64_t *state, uint64_t bound)
{
	*state = mix(*state, 0);
	return *state % bound;
}

static struct round plan_round(uint64_t seed)
{
	static const char *const movers[] = { "auto", "copy", "stream", "cma" };
	struct round round = { .seed = seed };
	int nodes = draw(&seed, 3) + 1;

	round.ranks = 2 + draw(&seed, 5);
	round.victim = draw(&seed, round.ranks);
	round.outstanding = 1 + draw(&seed, MOST_OUTSTANDING);
	round.mishap = draw(&seed, 3);
	round.shm = draw(&seed, 4);
	round.mover = movers[draw(&seed, COUNT_OF(movers))];
	round.during_join = round.mishap != MISMATCH && !draw(&seed, 5);
	for (int rank = 0; rank < round.ranks; rank++)
		round.nodes[rank] = 'a' + draw(&seed, nodes);
	round.sleeps = draw(&seed, 8);
	round.timeout = round.mishap != KILL || round.during_join || !round.shm || nodes > 1;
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

/* The program has no end, so only the mishap stops it. */
static void run_until_error(const struct round *round, struct group *group)
{
	struct call calls[MOST_OUTSTANDING] = { 0 };
	uint64_t posted = 0, settled = 0;
	bool failed = false;

	while (!failed || settled < posted) {
		for (; !failed && posted < settled + round->outstanding; posted++) {
			calls[posted % MOST_OUTSTANDING] = next_call(round, posted);
			call_start(group, &calls[posted % MOST_OUTSTANDING]);
		}
		while (round->sleeps && !calls[settled % MOST_OUTSTANDING].request.done)
			read_blocking(group->world->cq);
		if (call_settle(&calls[settled++ % MOST_OUTSTANDING]))
			failed = true;
		else
			CHECK_THAT(!failed, "a collective succeeded after an earlier one failed");
	}
}

static void light_fuse(const struct round *round)
{
	uint64_t state = round->seed + 1;
	long longest = 100000L << draw(&state, 10);

	if (round->mishap == MISMATCH || job.rank != round->victim)
		return;
	launch_expect_loss(job.launch, job.rank);
	signal_self_after(round->mishap == KILL ? SIGKILL : SIGSTOP, 1 + draw(&state, longest));
}

static void play(void *context)
{
	const struct round *round = context;
	bool loses = round->mishap != MISMATCH;
	struct holdings before = holdings_now();
	struct group group = { 0 };
	struct world *world;

	job_limit_time(ROUND_SECONDS);
	setting("SHM", "%d", round->shm);
	setting("SHM_MOVER", "%s", round->mover);
	setting("TIMEOUT_MS", "%d", round->during_join ? PATIENCE_MS : 0);
	setting_nodes(round->nodes);
	world = endpoint_open(NULL,
			      &(struct world_options){ .cq_wait = round->sleeps ? FI_WAIT_UNSPEC
										: FI_WAIT_NONE });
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
	if (!group_wait_join(&group)) {
		set_timeout(&group, round->timeout ? TIMEOUT_MS : 0);
		run_until_error(round, &group);
	}
	while (loses && job.rank == round->victim)
		pause();
	job_barrier(world);
	group_close(&group);
	regroup(world, EVERYONE & ~(loses ? RANK(round->victim) : 0));
	/* A stopped sender can keep a lower endpoint from closing; see docs/failures.md. */
	if (round->mishap == STOP && job.rank == !round->victim)
		kill(launch_pid(job.launch, round->victim), SIGKILL);
	endpoint_close(world);
	check_holdings(before);
}

TEST(fault_chaos, no_hang_no_wrong_success_and_the_survivors_regroup, .ranks = 1)
{
	static const char *const mishaps[] = { "kill", "stop", "mismatch" };
	uint64_t first = job.seed, failures = 0;

	for (; job.seed < first + (job.rounds ?: DEFAULT_ROUNDS); job.seed++) {
		struct round round = plan_round(mix(job.seed, 0));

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
