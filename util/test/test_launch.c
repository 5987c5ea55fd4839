/* SPDX-License-Identifier: BSD-2-Clause */
/* Shows that the launcher reports how its ranks ended, and leaves none behind. */
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <criterion/criterion.h>
#include <criterion/redirect.h>

#include "launch.h"

#define RANKS 3
/* More than an exchange carries in one piece. */
#define NUMBERS 700

enum fate {
	FAILS,
	HANGS,
	IS_KILLED,
	IS_KILLED_AS_EXPECTED,
	STOPS_AS_EXPECTED
};

static int meet_fate(struct launch *launch, void *context)
{
	enum fate fate = *(enum fate *) context;

	if (launch->rank != 1)
		return launch_barrier(launch);
	if (fate == IS_KILLED_AS_EXPECTED || fate == STOPS_AS_EXPECTED)
		launch_expect_loss(launch, 1);
	if (fate == HANGS) {
		signal(SIGTERM, SIG_IGN);
		pause();
	} else if (fate != FAILS) {
		raise(fate == STOPS_AS_EXPECTED ? SIGSTOP : SIGKILL);
	}
	return 1;
}

static int run_job(launch_rank_fn rank_main, enum fate fate)
{
	struct launch_options options = { .ranks = RANKS, .deadline = fate == HANGS ? 1 : 60 };
	int result = launch_run(&options, rank_main, &fate);

	cr_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD, "a rank is left");
	return result;
}

TestSuite(launch, .init = cr_redirect_stderr);

Test(launch, a_failing_rank_fails_the_job)
{
	cr_assert_eq(run_job(meet_fate, FAILS), 1);
	cr_assert_eq(run_job(meet_fate, IS_KILLED), 1);
}

Test(launch, the_deadline_ends_a_job_that_hangs)
{
	cr_assert_eq(run_job(meet_fate, HANGS), 1);
}

Test(launch, an_expected_loss_holds_nobody_up)
{
	cr_assert_eq(run_job(meet_fate, IS_KILLED_AS_EXPECTED), 0);
	cr_assert_eq(run_job(meet_fate, STOPS_AS_EXPECTED), 0);
}

static int gather_numbers(struct launch *launch, void *unused)
{
	int mine[NUMBERS], all[RANKS * NUMBERS];

	for (int i = 0; i < NUMBERS; i++)
		mine[i] = launch->rank * NUMBERS + i;
	if (launch_allgather(launch, mine, sizeof(mine), all))
		_exit(1);
	for (int i = 0; i < RANKS * NUMBERS; i++)
		if (all[i] != i)
			_exit(1);
	return 0;
}

Test(launch, allgather_gives_every_rank_all_data_in_order)
{
	cr_assert_eq(run_job(gather_numbers, FAILS), 0);
}

Test(launch, a_job_succeeds_even_if_the_caller_ignores_sigchld)
{
	signal(SIGCHLD, SIG_IGN);
	cr_assert_eq(run_job(gather_numbers, FAILS), 0);
}
