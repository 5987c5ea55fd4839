/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A faulty MPI, to link into the application race's program. On the last rank, each call that the
 * patterns use leaves the last double of its result too large by one.
 */
#include <mpi.h>

static int ranks_of(MPI_Comm comm)
{
	int size;

	MPI_Comm_size(comm, &size);
	return size;
}

static int spoil(void *result, int count, MPI_Datatype type, MPI_Comm comm)
{
	int rank;

	MPI_Comm_rank(comm, &rank);
	if (type == MPI_DOUBLE && count && rank == ranks_of(comm) - 1)
		((double *) result)[count - 1]++;
	return MPI_SUCCESS;
}

static int end_of_blocks(const int *counts, const int *offsets, MPI_Comm comm)
{
	int last = ranks_of(comm) - 1;

	return offsets[last] + counts[last];
}

int MPI_Allreduce(const void *input, void *result, int count, MPI_Datatype type, MPI_Op op,
		  MPI_Comm comm)
{
	PMPI_Allreduce(input, result, count, type, op, comm);
	return spoil(result, count, type, comm);
}

int MPI_Iallreduce(const void *input, void *result, int count, MPI_Datatype type, MPI_Op op,
		   MPI_Comm comm, MPI_Request *request)
{
	*request = MPI_REQUEST_NULL;
	return MPI_Allreduce(input, result, count, type, op, comm);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
	PMPI_Bcast(buffer, count, type, root, comm);
	return spoil(buffer, count, type, comm);
}

int MPI_Alltoall(const void *input, int sent, MPI_Datatype sent_type, void *result, int count,
		 MPI_Datatype type, MPI_Comm comm)
{
	PMPI_Alltoall(input, sent, sent_type, result, count, type, comm);
	return spoil(result, count * ranks_of(comm), type, comm);
}

int MPI_Alltoallv(const void *input, const int *sent, const int *sent_offsets,
		  MPI_Datatype sent_type, void *result, const int *counts, const int *offsets,
		  MPI_Datatype type, MPI_Comm comm)
{
	PMPI_Alltoallv(input, sent, sent_offsets, sent_type, result, counts, offsets, type, comm);
	return spoil(result, end_of_blocks(counts, offsets, comm), type, comm);
}

int MPI_Allgatherv(const void *input, int sent, MPI_Datatype sent_type, void *result,
		   const int *counts, const int *offsets, MPI_Datatype type, MPI_Comm comm)
{
	PMPI_Allgatherv(input, sent, sent_type, result, counts, offsets, type, comm);
	return spoil(result, end_of_blocks(counts, offsets, comm), type, comm);
}

int MPI_Neighbor_alltoall(const void *input, int sent, MPI_Datatype sent_type, void *result,
			  int count, MPI_Datatype type, MPI_Comm comm)
{
	PMPI_Neighbor_alltoall(input, sent, sent_type, result, count, type, comm);
	return spoil(result, 2 * count, type, comm);
}

int MPI_Sendrecv(const void *input, int sent, MPI_Datatype sent_type, int to, int sent_tag,
		 void *result, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
		 MPI_Status *status)
{
	PMPI_Sendrecv(input, sent, sent_type, to, sent_tag, result, count, type, from, tag, comm,
		      status);
	return spoil(result, count, type, comm);
}
