/* SPDX-License-Identifier: BSD-2-Clause */
/* Cases in which the program is wrong, and must be told. */
#include <stdio.h>
#include <string.h>

#include "test.h"

static int handled;

static void note_error(MPI_Comm *comm, int *error, ...)
{
	handled = *error;
}

/* MPIs report a request's error to the world or to the process itself. */
static void set_handlers(MPI_Errhandler handler)
{
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
}

static MPI_Comm begin(void)
{
	MPI_Errhandler handler;
	MPI_Comm comm;

	MPI_Comm_create_errhandler(note_error, &handler);
	set_handlers(handler);
	MPI_Errhandler_free(&handler);
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	return comm;
}

static void end(MPI_Comm comm)
{
	MPI_Comm_free(&comm);
	set_handlers(MPI_ERRORS_ARE_FATAL);
	check_sum(MPI_COMM_WORLD, 10);
}

/* MPICH's own calls return success once a handler has seen the error. */
static void check_error(int returned, int expected_class, const char *expected_text)
{
	char text[MPI_MAX_ERROR_STRING];
	int class, length;

	MPI_Error_class(handled, &class);
	MPI_Error_string(handled, text, &length);
	snprintf(context, sizeof(context), "(class %d: %.120s)", class, text);
	CHECK(class == expected_class && strstr(text, expected_text));
#ifndef MPICH
	CHECK(returned == handled);
#endif
	handled = MPI_SUCCESS;
}

void mpi_reports_bad_arguments(void)
{
	MPI_Comm comm = begin();
	MPI_Datatype uncommitted;
	float in = 0, out;

	check_error(MPI_Bcast(&in, 1, MPI_FLOAT, world_size, comm), MPI_ERR_ROOT, "");
	check_error(MPI_Bcast(&in, -1, MPI_FLOAT, 0, comm), MPI_ERR_COUNT, "");
	check_error(MPI_Bcast(&in, 1, MPI_DATATYPE_NULL, 0, comm), MPI_ERR_TYPE, "");
	MPI_Type_vector(2, 1, 2, MPI_BYTE, &uncommitted);
	check_error(MPI_Bcast(&in, 1, uncommitted, 0, comm), MPI_ERR_TYPE, "");
	MPI_Type_free(&uncommitted);
	check_error(MPI_Allreduce(&in, &out, 1, MPI_FLOAT, MPI_BXOR, comm), MPI_ERR_OP, "");
	check_error(MPI_Allreduce(&in, &out, 1, MPI_FLOAT, MPI_OP_NULL, comm), MPI_ERR_OP, "");
	check_error(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM, "");
	check_sum(comm, 11);
	end(comm);
}

/* MPI's own algorithms make no promise for the cases below. */
void mismatch_reaches_the_error_handler(void)
{
	int values[2] = { 0 }, count = world_rank ? 1 : 2;
	MPI_Request request;
	MPI_Comm comm;

	if (!carrying || world_size == 1)
		return;
	comm = begin();
	check_error(MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm),
		    MPI_ERR_OTHER, "rank");
	check_error(MPI_Barrier(comm), MPI_ERR_OTHER, "ofi_coll: ");
	MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm, &request);
	check_error(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_OTHER, "ofi_coll: ");
	end(comm);
}

void every_wait_and_test_reports_a_failure(void)
{
	int mine[2] = { 0 }, all[MAX_RANKS];
	MPI_Comm comm;

	if (!carrying)
		return;
	comm = begin();
	for (int round = 0; round < 2 * COMPLETIONS; round++) {
		MPI_Request requests[2] = { MPI_REQUEST_NULL, MPI_REQUEST_NULL };

		MPI_Iallgather(mine, 2, MPI_INT, all, 1, MPI_INT, comm, requests);
		complete_pair(round / 2, requests, round % 2);
		CHECK(handled != MPI_SUCCESS);
		handled = MPI_SUCCESS;
	}
	end(comm);
}

/* The message is sent only afterwards, as one from a dead rank never is. */
void waitall_reports_a_failure_beside_a_pending_message(void)
{
	int values[2] = { 0 }, echo = -1, ret;
	MPI_Request requests[3] = { MPI_REQUEST_NULL };
	MPI_Status statuses[3];
	MPI_Comm comm;

	if (!carrying || world_size == 1)
		return;
	comm = begin();
	set_handlers(MPI_ERRORS_RETURN);
	MPI_Irecv(&echo, 1, MPI_INT, world_rank, 0, MPI_COMM_WORLD, &requests[1]);
	MPI_Iallreduce(MPI_IN_PLACE, values, world_rank ? 1 : 2, MPI_INT, MPI_SUM, comm,
		       &requests[2]);
	MPI_Error_class(MPI_Waitall(3, requests, statuses), &ret);
	CHECK(ret == MPI_ERR_IN_STATUS && statuses[0].MPI_ERROR == MPI_SUCCESS);
	CHECK(statuses[1].MPI_ERROR == MPI_ERR_PENDING);
	MPI_Error_class(statuses[2].MPI_ERROR, &ret);
	CHECK(ret == MPI_ERR_OTHER);
	MPI_Send(&world_rank, 1, MPI_INT, world_rank, 0, MPI_COMM_WORLD);
	CHECK(MPI_Wait(&requests[1], MPI_STATUS_IGNORE) == MPI_SUCCESS && echo == world_rank);
	end(comm);
}

/* The world's handler would end the job. */
void a_failure_goes_to_its_own_communicators_handler(void)
{
	int values[2] = { 0 };
	MPI_Request request;
	MPI_Comm comm;

	if (!carrying || world_size == 1)
		return;
	comm = begin();
	set_handlers(MPI_ERRORS_ARE_FATAL);
	MPI_Iallreduce(MPI_IN_PLACE, values, world_rank ? 1 : 2, MPI_INT, MPI_SUM, comm, &request);
	check_error(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_OTHER, "ofi_coll: mismatch");
	end(comm);
}

void one_ranks_refusal_fails_all(void)
{
	int mine[2] = { 0 }, all[MAX_RANKS], count = world_rank ? 1 : 2;
	MPI_Comm comm;

	if (!carrying)
		return;
	comm = begin();
	check_error(MPI_Allgather(mine, count, MPI_INT, all, 1, MPI_INT, comm), MPI_ERR_OTHER,
		    world_rank ? "ofi_coll: " : "different sizes");
	end(comm);
}
