/* SPDX-License-Identifier: BSD-2-Clause */
/* Up to 3 ranks, whose last rank is late for every allreduce. One call is left to MPI. */
#include <stdio.h>
#include <unistd.h>

#include <mpi.h>

#define STEPS 20

int main(int argc, char **argv)
{
	int rank, size, sum = 0;
	char own[81] = "", all[123];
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
	MPI_Gatherv(own, 1 + 40 * rank, MPI_CHAR, all, (int[]){ 1, 41, 81 }, (int[]){ 0, 1, 42 },
		    MPI_CHAR, 0, MPI_COMM_WORLD);
	if (!rank)
		printf("the sum is %s\n", sum == STEPS * size ? "right" : "wrong");
	return MPI_Finalize();
}
