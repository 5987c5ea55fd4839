/* SPDX-License-Identifier: BSD-2-Clause */
/* Cases in which calls of different sorts wait for one another. A failure here is often a hang. */
#include <pthread.h>
#include <stdlib.h>

#include "test.h"

#define LONG_COUNT (1 << 19)
#define PENDING_CALLS 2500
#define THREADS 3
#define THREAD_ROUNDS 100

static int *ramp(int count, int start)
{
	int *values = allocate(count * sizeof(*values));

	for (int i = 0; i < count; i++)
		values[i] = start + i;
	return values;
}

/* Checks and frees the sum of each rank's ramp(count, rank). */
static void check_summed_ramps(int *values, int count)
{
	for (int i = 0; i < count; i++)
		CHECK(values[i] == serial_sum(i));
	free(values);
}

void barrier_waits_for_all(void)
{
	struct twins twins = twins_of(MPI_COMM_WORLD);
	int last = world_size - 1, done = 0;
	MPI_Request request;

	invoke(&(struct call){ .collective = BARRIER }, &twins, BLOCKING);
	invoke(&(struct call){ .collective = BARRIER }, &twins, NONBLOCKING);
	MPI_Comm_free(&twins.own);

	/* The last rank enters only after rank 0 has found its own barrier unfinished. */
	if (world_rank == last && last)
		MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Ibarrier(MPI_COMM_WORLD, &request);
	if (world_rank == 0 && last) {
		for (int i = 0; i < 100 && !done; i++)
			MPI_Test(&request, &done, MPI_STATUS_IGNORE);
		CHECK(!done);
		MPI_Send(NULL, 0, MPI_INT, last, 0, MPI_COMM_WORLD);
	}
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void in_place_iallreduce_works(void)
{
	int *values = ramp(LONG_COUNT, world_rank), done = 0;
	struct counts then = counts_now();
	MPI_Request request;

	MPI_Iallreduce(MPI_IN_PLACE, values, LONG_COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
		       &request);
	while (!done)
		MPI_Test(&request, &done, MPI_STATUS_IGNORE);
	check_summed_ramps(values, LONG_COUNT);
	check_counts(then, 1, 0);
}

/* Rank 1 reaches the collective only once rank 0, which waits inside it, has taken a message. */
void message_progresses_while_a_collective_waits(void)
{
	int *message = ramp(LONG_COUNT, world_rank);
	MPI_Request request = MPI_REQUEST_NULL;

	if (world_rank == 0 && world_size > 1) {
		MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
		MPI_Irecv(message, LONG_COUNT, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
	} else if (world_rank == 1) {
		MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Ssend(message, LONG_COUNT, MPI_INT, 0, 0, MPI_COMM_WORLD);
	}
	check_sum(MPI_COMM_WORLD, 6);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(world_rank > 1 || message[LONG_COUNT - 1] == LONG_COUNT - (world_size == 1));
	free(message);
}

/* Rank 1 sends only once the collective, its communicator's first, has ended. */
void collective_progresses_while_a_message_waits(void)
{
	int *values = ramp(LONG_COUNT, world_rank);
	MPI_Request request;
	MPI_Comm comm;

	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Iallreduce(MPI_IN_PLACE, values, LONG_COUNT, MPI_INT, MPI_SUM, comm, &request);
	if (world_rank == 0 && world_size > 1)
		MPI_Recv(NULL, 0, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	if (world_rank == 1)
		MPI_Send(NULL, 0, MPI_INT, 0, 0, comm);
	check_summed_ramps(values, LONG_COUNT);
	MPI_Comm_free(&comm);
}

/* Rank 0 only takes broadcasts until rank 1 says that its synchronous send has been matched. */
void message_progresses_during_a_run_of_short_collectives(void)
{
	for (int blocking = 0; blocking < 2 && world_size > 1; blocking++) {
		MPI_Request message = MPI_REQUEST_NULL, request;
		int sent = 0;

		if (world_rank == 0)
			MPI_Irecv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &message);
		MPI_Barrier(MPI_COMM_WORLD);
		if (world_rank == 1)
			MPI_Issend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &message);
		while (!sent) {
			if (world_rank == 1)
				MPI_Test(&message, &sent, MPI_STATUS_IGNORE);
			if (blocking) {
				MPI_Bcast(&sent, 1, MPI_INT, 1, MPI_COMM_WORLD);
				continue;
			}
			MPI_Ibcast(&sent, 1, MPI_INT, 1, MPI_COMM_WORLD, &request);
			MPI_Wait(&request, MPI_STATUS_IGNORE);
		}
		MPI_Wait(&message, MPI_STATUS_IGNORE);
	}
}

/* The second round finds the group joined, and the first round's requests free to use again. */
void pending_calls_keep_their_own_counts(void)
{
	enum {
		CALLS = 40,
		MOST = 5
	};
	static int counts[CALLS][MAX_RANKS], displs[CALLS][MAX_RANKS], got[CALLS][MAX_RANKS * MOST];
	MPI_Request requests[CALLS];

	for (int round = 0; round < 2; round++) {
		int *sent = ramp(CALLS + MOST, 1000 * world_rank + round);
		struct counts then = counts_now();

		for (int call = 0; call < CALLS; call++) {
			for (int rank = 0; rank < world_size; rank++) {
				counts[call][rank] = (call + rank) % MOST;
				displs[call][rank] = (call + rank) % world_size * MOST;
			}
			MPI_Iallgatherv(sent + call, counts[call][world_rank], MPI_INT, got[call],
					counts[call], displs[call], MPI_INT, MPI_COMM_WORLD,
					&requests[call]);
		}
		MPI_Waitall(CALLS, requests, (MPI_Status[CALLS]){ 0 });
		for (int call = 0; call < CALLS; call++)
			for (int rank = 0; rank < world_size; rank++)
				for (int i = 0; i < counts[call][rank]; i++)
					CHECK(got[call][displs[call][rank] + i] ==
					      1000 * rank + round + call + i);
		check_counts(then, CALLS, 0);
		free(sent);
	}
}

static void check_alltoallw(void)
{
	int counts[MAX_RANKS], displs[MAX_RANKS], got[MAX_RANKS];
	int *sent = ramp(world_size, 100 * world_rank);
	MPI_Datatype types[MAX_RANKS];

	for (int i = 0; i < world_size; i++) {
		counts[i] = 1;
		displs[i] = i * (int) sizeof(int);
		types[i] = MPI_INT;
	}
	MPI_Alltoallw(sent, counts, displs, types, got, counts, displs, types, MPI_COMM_WORLD);
	for (int i = 0; i < world_size; i++)
		CHECK(got[i] == 100 * i + world_rank);
	free(sent);
}

/* A predefined operation on a datatype that has no name. */
static void check_unknown_reduction(void)
{
	int *values = ramp(4, world_rank);
	MPI_Request request;
	MPI_Datatype type;

	MPI_Type_create_f90_integer(9, &type);
	MPI_Iallreduce(MPI_IN_PLACE, values, 4, type, MPI_SUM, MPI_COMM_WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	check_summed_ramps(values, 4);
}

static void check_intercommunicator(void)
{
	int side = world_rank % 2, one = 1, others;
	int ones[MAX_RANKS], places[MAX_RANKS], ranks[MAX_RANKS];
	MPI_Comm half, inter;
	struct counts then;

	MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
	MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !side, 0, &inter);
	then = counts_now();
	MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, inter);
	CHECK(others == (world_size + side) / 2);
	CHECK(!carrying || counts_now().fell_back == then.fell_back + 1);
	/* Open MPI does this with collectives on each half, and a datatype of its own making. */
	for (int i = 0; i < others; i++) {
		ones[i] = 1;
		places[i] = i;
	}
	MPI_Allgatherv(&world_rank, 1, MPI_INT, ranks, ones, places, MPI_INT, inter);
	for (int i = 0; i < others; i++)
		CHECK(ranks[i] == 2 * i + !side);
	MPI_Comm_free(&inter);
	MPI_Comm_free(&half);
}

void fallbacks_may_lie_between_carried_calls(void)
{
	int *values = ramp(LONG_COUNT, world_rank);
	struct counts then = counts_now();
	MPI_Request request;

	MPI_Iallreduce(MPI_IN_PLACE, values, LONG_COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
		       &request);
	/* So that the others sit in MPI's own code while rank 0 still needs them. */
	if (world_rank == 0)
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	check_alltoallw();
	check_sum(MPI_COMM_WORLD, 7);
	check_unknown_reduction();
	check_sum(MPI_COMM_WORLD, 8);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	check_summed_ramps(values, LONG_COUNT);
	check_counts(then, 4, 1);
	if (world_size > 1)
		check_intercommunicator();
}

/* More than the provider takes at once, with a blocking call behind them. */
void thousands_of_calls_can_be_pending(void)
{
	static MPI_Request requests[PENDING_CALLS];
	int *values = ramp(PENDING_CALLS, world_rank);
	struct counts then = counts_now();

	if (world_rank == 1)
		MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	for (int i = 0; i < PENDING_CALLS; i++)
		MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
			       &requests[i]);
	if (world_rank == 0 && world_size > 1)
		MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
	check_sum(MPI_COMM_WORLD, 9);
	for (int i = 0; i < PENDING_CALLS; i++)
		MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
	check_summed_ramps(values, PENDING_CALLS);
	check_counts(then, PENDING_CALLS + 1, 0);
}

/* Its communicator, operation and datatype come and go while other threads use theirs. */
static void check_passing_sum(MPI_Comm comm, int salt)
{
	MPI_Datatype type = placed_int(1, 2);
	int values[] = { 0, world_rank + salt };
	MPI_Request request;
	MPI_Op op;

	MPI_Op_create(add_placed_ints, true, &op);
	MPI_Iallreduce(MPI_IN_PLACE, values, 1, type, op, comm, &request);
	MPI_Op_free(&op);
	MPI_Type_free(&type);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(values[1] == serial_sum(salt));
	MPI_Comm_free(&comm);
}

static void *run_passing_sums(void *parent)
{
	for (int round = 0; round < 5; round++) {
		MPI_Comm comm;

		MPI_Comm_dup(*(MPI_Comm *) parent, &comm);
		check_passing_sum(comm, round);
	}
	return NULL;
}

static void *run_sums(void *comm)
{
	for (int round = 0; round < THREAD_ROUNDS; round++) {
		int count = round % 10 ? round : 5000 + round;
		int *first = ramp(count, world_rank), *second = ramp(count, world_rank);
		MPI_Request request;

		MPI_Iallreduce(MPI_IN_PLACE, first, count, MPI_INT, MPI_SUM, *(MPI_Comm *) comm,
			       &request);
		MPI_Allreduce(MPI_IN_PLACE, second, count, MPI_INT, MPI_SUM, *(MPI_Comm *) comm);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		check_summed_ramps(first, count);
		check_summed_ramps(second, count);
	}
	return NULL;
}

/*
 * Gives each thread a communicator, and returns the counts from before they started. Below
 * MPI_THREAD_MULTIPLE, they take turns in the main one.
 */
static struct counts run_threads(void *(*work)(void *comm))
{
	pthread_t threads[THREADS];
	MPI_Comm comms[THREADS];
	struct counts then;
	int level;

	MPI_Query_thread(&level);
	for (int i = 0; i < THREADS; i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
	then = counts_now();
	for (int i = 0; i < THREADS; i++) {
		if (level == MPI_THREAD_MULTIPLE)
			CHECK(!pthread_create(&threads[i], NULL, work, &comms[i]));
		else
			work(&comms[i]);
	}
	for (int i = 0; i < THREADS && level == MPI_THREAD_MULTIPLE; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < THREADS; i++)
		MPI_Comm_free(&comms[i]);
	return then;
}

void threads_may_run_collectives_at_once(void)
{
	check_counts(run_threads(run_sums), 2 * THREADS * THREAD_ROUNDS, 0);
}

void threads_may_make_and_free_objects_at_once(void)
{
	run_threads(run_passing_sums);
}
