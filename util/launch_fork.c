/* SPDX-License-Identifier: BSD-2-Clause */
/* Forks a job's ranks and watches over them. They talk through a shared board and a futex. */
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "launch_backend.h"

#define NOTE_SIZE 1024
#define GRACE_SECONDS 0.5

/* Nothing here is timed, so every atomic keeps the default, sequentially consistent order. */
struct slot {
	_Atomic pid_t pid;
	atomic_bool exited, expendable;
	/* Exchanges entered. No rank gets two ahead of another, so two notes are enough. */
	atomic_ulong round;
	char notes[2][NOTE_SIZE];
};

struct board {
	/* A futex, bumped after anything that a rank may be waiting for. */
	atomic_uint changes;
	int size;
	struct slot slots[];
};

static void announce_change(struct board *board)
{
	board->changes++;
	syscall(SYS_futex, &board->changes, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/* Returns whether the slot's rank came to this round. */
static bool await_slot(struct launch *launch, struct slot *slot, unsigned long round)
{
	static const struct timespec slice = { .tv_nsec = LAUNCH_IDLE_NS };
	struct board *board = launch->state;

	for (;;) {
		unsigned int seen = board->changes;
		bool absent = slot->exited || slot->expendable;

		if (slot->round >= round)
			return true;
		if (absent)
			return false;
		if (launch->idle)
			launch->idle(launch->idle_context);
		syscall(SYS_futex, &board->changes, FUTEX_WAIT, seen, launch->idle ? &slice : NULL,
			NULL, 0);
	}
}

static int fork_allgather(struct launch *launch, const void *mine, size_t length, void *all)
{
	struct board *board = launch->state;
	struct slot *own = &board->slots[launch->rank];
	size_t done = 0;

	do {
		size_t piece = MIN(length - done, NOTE_SIZE);
		unsigned long round = own->round + 1;

		if (piece)
			memcpy(own->notes[round % 2], (const char *) mine + done, piece);
		own->round = round;
		announce_change(board);
		for (int rank = 0; rank < launch->size; rank++) {
			struct slot *slot = &board->slots[rank];
			bool came = await_slot(launch, slot, round);

			if (piece && came)
				memcpy((char *) all + rank * length + done, slot->notes[round % 2],
				       piece);
			else if (piece)
				memset((char *) all + rank * length + done, 0, piece);
		}
		done += piece;
	} while (done < length);
	return 0;
}

void launch_expect_loss(struct launch *launch, int rank)
{
	struct board *board = launch->state;

	board->slots[rank].expendable = true;
	announce_change(board);
}

pid_t launch_pid(const struct launch *launch, int rank)
{
	struct board *board = launch->state;

	return board->slots[rank].pid;
}

/* Returns whether a rank that ended with this wait status lets the job go on. */
static bool ended_well(struct board *board, int rank, int status)
{
	if (WIFEXITED(status) && !WEXITSTATUS(status))
		return true;
	if (WIFEXITED(status))
		warnx("rank %d failed with status %d", rank, WEXITSTATUS(status));
	else if (WTERMSIG(status) == SIGKILL && board->slots[rank].expendable)
		return true;
	else
		warnx("rank %d died: %s", rank, strsignal(WTERMSIG(status)));
	return false;
}

/* Returns how many ranks the job still waits for, or -1 if one has failed. */
static int reap(struct board *board)
{
	int running = 0, status = 0;

	for (int rank = 0; rank < board->size; rank++) {
		struct slot *slot = &board->slots[rank];
		pid_t ended = slot->exited ? 0 : waitpid(slot->pid, &status, WNOHANG);

		if (ended) {
			slot->exited = true;
			if (ended < 0)
				warn("cannot wait for rank %d", rank);
			if (ended < 0 || !ended_well(board, rank, status))
				return -1;
			announce_change(board);
		}
		running += !slot->exited && !slot->expendable;
	}
	return running;
}

static int supervise(struct board *board, unsigned int deadline, const sigset_t *child_ended)
{
	/* Another thread may take the signal, and an expected loss sends none. */
	static const struct timespec slice = { .tv_nsec = 250000000 };
	double start = clock_seconds();
	int running;

	while ((running = reap(board)) > 0) {
		if (deadline && clock_seconds() - start > deadline) {
			warnx("%d of %d ranks still ran after %u s", running, board->size,
			      deadline);
			return 1;
		}
		sigtimedwait(child_ended, NULL, &slice);
	}
	return running < 0;
}

static bool is_left(const struct slot *slot)
{
	return slot->pid && !slot->exited;
}

/* SIGTERM comes first, since libfabric's shm provider then removes its files from /dev/shm. */
static void end_leftovers(struct board *board)
{
	struct slot *end = board->slots + board->size;
	double limit = clock_seconds() + GRACE_SECONDS;

	for (struct slot *slot = board->slots; slot < end; slot++)
		if (is_left(slot))
			kill(slot->pid, slot->expendable ? SIGKILL : SIGTERM);
	for (struct slot *slot = board->slots; slot < end; slot++) {
		while (is_left(slot) && !waitpid(slot->pid, NULL, WNOHANG)) {
			if (clock_seconds() > limit)
				kill(slot->pid, SIGKILL);
			usleep(LAUNCH_IDLE_NS / 1000);
		}
	}
}

static void become_rank(struct launch *launch, pid_t parent, bool pin)
{
	struct board *board = launch->state;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(1);
	board->slots[launch->rank].pid = getpid();
	if (pin)
		launch_pin(launch->rank, launch->size);
	/* After this, every rank's pid is on the board. */
	launch_barrier(launch);
}

static int fork_and_supervise(struct board *board, const struct launch_options *options,
			      launch_rank_fn rank_main, void *context)
{
	struct launch launch = { .size = board->size, .allgather = fork_allgather, .state = board };
	struct sigaction old_action;
	sigset_t child_ended, old_mask;
	pid_t parent = getpid(), child = 0;
	int failed;

	/* Whoever started us may have ignored the signal, which discards the ranks' statuses. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &old_action);
	sigemptyset(&child_ended);
	sigaddset(&child_ended, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &child_ended, &old_mask);
	fflush(NULL);
	for (; launch.rank < launch.size && (child = fork()) > 0; launch.rank++)
		board->slots[launch.rank].pid = child;
	if (!child) {
		pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
		become_rank(&launch, parent, options->pin);
		exit(rank_main(&launch, context) != 0);
	}
	if (child < 0)
		warn("cannot fork rank %d", launch.rank);
	failed = child < 0 || supervise(board, options->deadline, &child_ended);
	end_leftovers(board);
	sigaction(SIGCHLD, &old_action, NULL);
	pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
	return failed;
}

int launch_fork_run(const struct launch_options *options, launch_rank_fn rank_main, void *context)
{
	size_t length = sizeof(struct board) + options->ranks * sizeof(struct slot);
	struct board *board;
	int failed;

	if (options->ranks < 1 || options->ranks > LAUNCH_MAX_FORKS) {
		warnx("cannot fork %d ranks: the limit is %d", options->ranks, LAUNCH_MAX_FORKS);
		return 1;
	}
	board = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (board == MAP_FAILED) {
		warn("mmap");
		return 1;
	}
	board->size = options->ranks;
	failed = fork_and_supervise(board, options, rank_main, context);
	munmap(board, length);
	return failed;
}
