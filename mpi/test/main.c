/* SPDX-License-Identifier: BSD-2-Clause */
/* An ordinary MPI program that checks its collectives, and who ran them. */
#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test.h"

int world_rank, world_size;
bool carrying, has_threads;
char context[160];

static const char *running = "start";
static bool finalizing;
static void (*read_counts)(uint64_t *carried, uint64_t *fell_back);

void fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "FAIL %s, rank %d of %d: %s:%d: %s %s\n", running, world_rank, world_size,
		file, line, condition, context);
	MPI_Abort(MPI_COMM_WORLD, 1);
	abort();
}

void *allocate(size_t bytes)
{
	void *memory = calloc(1, bytes + 1);

	CHECK(memory);
	return memory;
}

struct counts counts_now(void)
{
	struct counts now = { 0 };

	if (read_counts)
		read_counts(&now.carried, &now.fell_back);
	return now;
}

void check_counts(struct counts then, int carried, int fell_back)
{
	struct counts now = counts_now();

	CHECK(now.carried - then.carried == (uint64_t) (carrying ? carried : 0));
	CHECK(!carrying || now.fell_back - then.fell_back == (uint64_t) fell_back);
}

int serial_sum(int salt)
{
	return world_size * (world_size - 1) / 2 + world_size * salt;
}

void start_sum(MPI_Comm comm, int salt, int *sum, MPI_Request *request)
{
	*sum = world_rank + salt;
	MPI_Iallreduce(MPI_IN_PLACE, sum, 1, MPI_INT, MPI_SUM, comm, request);
}

void check_sum(MPI_Comm comm, int salt)
{
	struct counts then = counts_now();
	int rank, size, mine, sum;

	MPI_Comm_rank(comm, &rank);
	MPI_Comm_size(comm, &size);
	mine = rank + salt;
	MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, comm);
	CHECK(sum == size * (size - 1) / 2 + size * salt);
	check_counts(then, 1, 0);
}

static void on_signal(int number)
{
	_Exit(128 + number);
}

void signal_handlers_stay_the_programs(void)
{
	CHECK(signal(SIGINT, on_signal) == on_signal);
	CHECK(signal(SIGTERM, on_signal) == on_signal);
}

#define CASE_ROW(function) { #function, function },

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = { CASES(CASE_ROW) };

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40300000
/* MPICH spins through its whole time slice, which is slow when ranks outnumber cores. */
static int yield_while_running(MPIX_Async_thing thing)
{
	sched_yield();
	return finalizing ? MPIX_ASYNC_DONE : MPIX_ASYNC_NOPROGRESS;
}
#define SHARE_CORES() MPIX_Async_start(yield_while_running, NULL, MPIX_STREAM_NULL)
#else
#define SHARE_CORES() (void) 0
#endif

/* A case runs unless a "-WORD" is part of its name, or there are plain words and none is. */
static bool is_selected(const char *name, char **words)
{
	bool restricted = false, named = false;

	for (; *words; words++) {
		if (**words == '-' && strstr(name, *words + 1))
			return false;
		restricted |= **words != '-';
		named |= strstr(name, *words) != NULL;
	}
	return named || !restricted;
}

static int run_cases(char **words)
{
	int ran = 0;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		double start = MPI_Wtime();

		if (!is_selected(cases[i].name, words))
			continue;
		running = cases[i].name;
		context[0] = '\0';
		cases[i].run();
		if (world_rank == 0)
			printf("ok %s (%.2f s)\n", running, MPI_Wtime() - start);
		fflush(stdout);
		ran++;
	}
	return ran;
}

int main(int argc, char **argv)
{
	int level, provided;

	if (argc < 3 || (strcmp(argv[1], "carried") != 0 && strcmp(argv[1], "plain") != 0) ||
	    (strcmp(argv[2], "single") != 0 && strcmp(argv[2], "multiple") != 0)) {
		fprintf(stderr, "usage: %s carried|plain single|multiple [WORD|-WORD]...\n", *argv);
		return 2;
	}
	carrying = !strcmp(argv[1], "carried");
	level = strcmp(argv[2], "single") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
	signal(SIGINT, on_signal);
	signal(SIGTERM, on_signal);
	MPI_Init_thread(NULL, NULL, level, &provided);
	has_threads = provided == MPI_THREAD_MULTIPLE;
	SHARE_CORES();
	MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
	MPI_Comm_size(MPI_COMM_WORLD, &world_size);
	read_counts = dlsym(RTLD_DEFAULT, "ofi_coll_mpi_counts");
	CHECK(provided >= level && world_size <= MAX_RANKS);
	CHECK(read_counts || !carrying);

	CHECK(run_cases(argv + 3) > 0);
	if (world_rank == 0)
		printf("passed on %d ranks, %llu calls carried\n", world_size,
		       (unsigned long long) counts_now().carried);
	finalizing = true;
	return MPI_Finalize();
}
