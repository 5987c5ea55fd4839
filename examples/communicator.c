/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sums a vector over all ranks, with libofi_coll.
 *
 *     cc communicator.c $(pkg-config --cflags --libs libofi_coll) -o communicator
 *     mpirun -np 4 ./communicator        # or srun --mpi=pmix
 */
#include <stdio.h>
#include <stdlib.h>

#include <ofi_coll.h>

#define COUNT 100000

static void check(int ret)
{
	if (!ret)
		return;
	fprintf(stderr, "communicator: %s\n", ofi_coll_error());
	exit(1);
}

int main(void)
{
	static double values[COUNT];
	struct ofi_coll_comm *comm;
	int rank, size, wrong = 0;

	check(ofi_coll_init_pmix(0, &comm));
	rank = ofi_coll_rank(comm);
	size = ofi_coll_size(comm);

	for (int i = 0; i < COUNT; i++)
		values[i] = rank + i;
	/* In place. With no request, the call blocks. */
	check(ofi_coll_allreduce(comm, values, values, COUNT, OFI_COLL_DOUBLE, OFI_COLL_SUM, NULL));
	for (int i = 0; i < COUNT; i++)
		wrong += values[i] != size * (i + (size - 1) / 2.0);

	printf("rank %d of %d: %d sums are wrong (network: %s)\n", rank, size, wrong,
	       ofi_coll_network(comm));
	ofi_coll_free(comm);
	return wrong != 0;
}
