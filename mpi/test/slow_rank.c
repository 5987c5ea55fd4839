/* SPDX-License-Identifier: BSD-2-Clause */
/* A job whose last rank is late for every allreduce, and that makes one call which is left to MPI.
 */
#include <stdio.h>
#include <unistd.h>

#include <mpi.h>

#define STEPS 20

int main(int argc, char **argv)
{
	int rank, size, sum = 0;
	MPI_Comm half, bridge;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &half);
	MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !rank, 0, &bridge);
	MPI_Barrier(bridge);
	for (int step = 0; step < STEPS; step++) {
		double values[125] = { 1 };

		usleep(rank == size - 1 ? 50000 : 0);
		MPI_Allreduce(MPI_IN_PLACE, values, 125, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
		sum += (int) values[0];
	}
	if (!rank)
		printf("the sum is %s\n", sum == STEPS * size ? "right" : "wrong");
	return MPI_Finalize();
}
