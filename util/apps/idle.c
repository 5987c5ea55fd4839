/* SPDX-License-Identifier: BSD-2-Clause */
/* Sets ranks aside, and lets them sleep without holding up the others. */
#include <unistd.h>

#include "idle.h"
#include "patterns.h"

/* Enough for Open MPI, which gives a peer a mailbox of its own after 16 messages. */
#define GREETINGS 20
#define NAP_MICROSECONDS 200000
#define POLLS_AFTER_NAP 20

int idle_split(int active, MPI_Comm *comm)
{
	const struct pattern *greeting = pattern_find("alltoall_read");
	struct app world;
	int failed = app_open(&world, MPI_COMM_WORLD) || app_reserve(&world, greeting, 1);

	/* In a real job every rank has heard from every other, and the library knows them all. */
	for (; !failed && world.step < GREETINGS; world.step++)
		greeting->step(&world, 1);
	failed = failed || app_check(&world, greeting, 1);
	if (!failed)
		MPI_Comm_split(MPI_COMM_WORLD, world.rank < active ? 0 : MPI_UNDEFINED, 0, comm);
	app_close(&world);
	return failed;
}

/* A blocking barrier would spin, and take the cores from the ranks that work. */
void idle_until_all_finish(void)
{
	MPI_Request barrier;
	int done = false;

	MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
	for (unsigned long polls = 1; !done; polls++) {
		if (polls % POLLS_AFTER_NAP == 0)
			usleep(NAP_MICROSECONDS);
		MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
	}
}
