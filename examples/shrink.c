/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Four ranks take steps that each end in an allreduce. One is killed on the way. The others
 * shrink their communicator, agree on where to resume, and finish.
 *
 *     cc shrink.c $(pkg-config --cflags --libs libofi_coll) -o shrink && ./shrink
 *
 * It forks its own ranks, since a launcher would end the whole job at the first death.
 */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ofi_coll.h>

#define RANKS 4
#define STEPS 5
#define VICTIM 2
#define FATAL_STEP 3

/* Where the ranks meet as they start. */
static struct board {
	pthread_barrier_t barrier;
	char bytes[RANKS * 4096];
} * board;

static int allgather(void *rank, const void *own, void *all, size_t len)
{
	if (RANKS * len > sizeof(board->bytes))
		return 1;
	memcpy(board->bytes + *(int *) rank * len, own, len);
	pthread_barrier_wait(&board->barrier);
	memcpy(all, board->bytes, RANKS * len);
	pthread_barrier_wait(&board->barrier);
	return 0;
}

/* The death of a rank gives false. Any other failure is fatal. */
static bool succeeded(int ret)
{
	if (ret && ret != -ECONNRESET)
		errx(1, "%s", ofi_coll_error());
	return !ret;
}

static bool allreduce(struct ofi_coll_comm *comm, int own, enum ofi_coll_op op, int *result)
{
	return succeeded(ofi_coll_allreduce(comm, &own, result, 1, OFI_COLL_INT32, op, NULL));
}

/* A collective can succeed on some ranks and fail on others, so resume at the earliest step. */
static int recover(struct ofi_coll_comm **comm, int step)
{
	struct ofi_coll_comm *survivors;
	int earliest;

	do {
		while (!succeeded(ofi_coll_shrink(*comm, &survivors)))
			;
		ofi_coll_free(*comm);
		*comm = survivors;
	} while (!allreduce(*comm, step, OFI_COLL_MIN, &earliest));
	return earliest;
}

static int take_steps(int rank)
{
	struct ofi_coll_config config = {
		.rank = rank, .size = RANKS, .allgather = allgather, .context = &rank
	};
	struct ofi_coll_comm *comm;
	int sum = 0;

	if (ofi_coll_init(&config, &comm))
		errx(1, "%s", ofi_coll_error());
	for (int step = 1; step <= STEPS;) {
		if (rank == VICTIM && step == FATAL_STEP)
			raise(SIGKILL);
		if (allreduce(comm, step * (rank + 1), OFI_COLL_SUM, &sum))
			step++;
		else
			step = recover(&comm, step);
	}
	printf("rank %d: finished with %d members, and the last sum is %d\n", rank,
	       ofi_coll_size(comm), sum);
	ofi_coll_free(comm);
	return 0;
}

int main(void)
{
	pthread_barrierattr_t shared;
	int status, finished = 0;

	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (board == MAP_FAILED)
		err(1, "mmap");
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&board->barrier, &shared, RANKS);
	for (int rank = 0; rank < RANKS; rank++) {
		pid_t pid = fork();

		if (pid < 0)
			err(1, "fork");
		if (!pid)
			return take_steps(rank);
	}
	while (wait(&status) > 0)
		finished += !status;
	return finished != RANKS - 1;
}
