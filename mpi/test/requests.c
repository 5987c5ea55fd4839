/* SPDX-License-Identifier: BSD-2-Clause */
/* Completes a nonblocking collective in each of the ways that MPI has. */
#include <stdio.h>
#include <stdlib.h>

#include "test.h"

/* One try. Sets the requests that have ended to MPI_REQUEST_NULL. */
static int try_to_complete(enum completion how, MPI_Request requests[2], MPI_Status *statuses)
{
	MPI_Status *status = statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses;
	MPI_Request *first = &requests[*requests == MPI_REQUEST_NULL];
	int done = 0, indices[2];

	switch (how) {
	case WAIT:
		return MPI_Wait(first, status);
	case WAITALL:
		return MPI_Waitall(2, requests, statuses);
	case WAITANY:
		return MPI_Waitany(2, requests, indices, status);
	case WAITSOME:
		return MPI_Waitsome(2, requests, &done, indices, statuses);
	case TEST:
		return MPI_Test(first, &done, status);
	case TESTALL:
		return MPI_Testall(2, requests, &done, statuses);
	case TESTANY:
		return MPI_Testany(2, requests, indices, &done, status);
	case TESTSOME:
		return MPI_Testsome(2, requests, &done, indices, statuses);
	default:
		MPI_Request_get_status(*first, &done, status);
		return done ? MPI_Wait(first, status) : MPI_SUCCESS;
	}
}

int complete_pair(enum completion how, MPI_Request requests[2], bool with_statuses)
{
	MPI_Status statuses[2], *volatile ignored = MPI_STATUSES_IGNORE;
	int error = MPI_SUCCESS;

	snprintf(context, sizeof(context), "(completion %d, statuses %d)", how, with_statuses);
	while (!error && (requests[0] != MPI_REQUEST_NULL || requests[1] != MPI_REQUEST_NULL))
		error = try_to_complete(how, requests, with_statuses ? statuses : ignored);
	return error;
}

void waitall_gives_each_request_its_own_status(void)
{
	int sum, echoes[2];
	MPI_Request requests[5] = { MPI_REQUEST_NULL };
	MPI_Status statuses[5];

	MPI_Irecv(&echoes[0], 1, MPI_INT, MPI_ANY_SOURCE, 5, MPI_COMM_SELF, &requests[1]);
	start_sum(MPI_COMM_WORLD, 3, &sum, &requests[2]);
	MPI_Recv_init(&echoes[1], 1, MPI_INT, 0, 6, MPI_COMM_SELF, &requests[3]);
	MPI_Recv_init(&echoes[1], 1, MPI_INT, 0, 7, MPI_COMM_SELF, &requests[4]);
	MPI_Start(&requests[4]);
	MPI_Send(&world_rank, 1, MPI_INT, 0, 7, MPI_COMM_SELF);
	MPI_Send(&world_rank, 1, MPI_INT, 0, 5, MPI_COMM_SELF);
	CHECK(MPI_Waitall(5, requests, statuses) == MPI_SUCCESS && sum == serial_sum(3));
	CHECK(statuses[0].MPI_TAG == MPI_ANY_TAG && statuses[3].MPI_TAG == MPI_ANY_TAG);
	CHECK(statuses[1].MPI_TAG == 5 && statuses[4].MPI_TAG == 7);
	CHECK(requests[1] == MPI_REQUEST_NULL && requests[2] == MPI_REQUEST_NULL);
	CHECK(!MPI_Request_free(&requests[3]) && !MPI_Request_free(&requests[4]));
}

void every_wait_and_test_completes_a_call(void)
{
	for (enum completion how = WAIT; how < COMPLETIONS; how++) {
		int sum, next = (world_rank + 1) % world_size, echo = -1;
		struct counts then = counts_now();
		MPI_Request requests[2];

		MPI_Irecv(&echo, 1, MPI_INT, MPI_ANY_SOURCE, how, MPI_COMM_WORLD, &requests[1]);
		MPI_Send(&next, 1, MPI_INT, next, how, MPI_COMM_WORLD);
		start_sum(MPI_COMM_WORLD, how, &sum, &requests[0]);
		CHECK(complete_pair(how, requests, how % 2) == MPI_SUCCESS);
		CHECK(sum == serial_sum(how) && echo == world_rank);
		check_counts(then, 1, 0);
	}
}

/* In quadratic time it would outlast the job. */
void waitall_takes_a_long_list_in_linear_time(void)
{
	enum {
		RECEIVES = 100000
	};
	MPI_Request *requests = allocate((RECEIVES + 1) * sizeof(MPI_Request));
	int sum, *values = allocate(RECEIVES * sizeof(int));

	for (int i = 0; i < RECEIVES; i++)
		MPI_Irecv(&values[i], 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[RECEIVES - i]);
	start_sum(MPI_COMM_WORLD, 5, &sum, &requests[0]);
	for (int i = 0; i < RECEIVES; i++)
		MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
	CHECK(!MPI_Waitall(RECEIVES + 1, requests, (MPI_Status *volatile){ MPI_STATUSES_IGNORE }));
	CHECK(sum == serial_sum(5) && values[RECEIVES - 1] == RECEIVES - 1);
	free(requests);
	free(values);
}
