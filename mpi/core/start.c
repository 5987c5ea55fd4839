/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts the library on every rank or on none, and settles what all ranks must decide alike. */
#include "start.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "comm.h"
#include "device.h"
#include "network.h"
#include "types.h"

struct coll_mpi_job coll_mpi_job;

static int allgather(void *context, const void *own, void *all, size_t len)
{
	return coll_mpi_job.shell.allgather(own, all, (int) len);
}

void coll_mpi_say_why_not(int rank, const char *reason)
{
	fprintf(stderr, "ofi_coll: falling back to MPI's own collectives: rank %d: %s\n", rank,
		reason);
}

bool coll_mpi_start(const struct coll_mpi_shell *shell)
{
	struct ofi_coll_config config = { .rank = shell->rank,
					  .size = shell->size,
					  .allgather = allgather,
					  .host = &coll_mpi_network,
					  .provider = shell->provider,
					  .flags = shell->threaded ? OFI_COLL_THREADS : 0 };
	uint8_t has_gpus = coll_mpi_find_gpus();

	coll_mpi_job = (struct coll_mpi_job){ .shell = *shell };
	coll_mpi_types_init(shell);
	if (ofi_coll_init(&config, &coll_mpi_job.world) ||
	    ofi_coll_allreduce(coll_mpi_job.world, &has_gpus, &has_gpus, 1, OFI_COLL_UINT8,
			       OFI_COLL_MAX, NULL)) {
		if (shell->rank == 0)
			fprintf(stderr, "ofi_coll: falling back to MPI's own collectives: %s\n",
				ofi_coll_error());
		ofi_coll_free(coll_mpi_job.world);
		coll_mpi_job.world = NULL;
	}
	coll_mpi_job.has_gpus = has_gpus;
	return coll_mpi_job.world;
}

void coll_mpi_stop(void)
{
	struct ofi_coll_comm *world = coll_mpi_job.world;
	uint64_t carried, fell_back;

	ofi_coll_mpi_counts(&carried, &fell_back);
	if (coll_mpi_job.shell.verbose || (!coll_mpi_job.shell.rank && getenv("OFI_COLL_SUMMARY")))
		fprintf(stderr,
			"ofi_coll: rank %d: %" PRIu64 " calls carried, %" PRIu64
			" fell back (lower provider: %s)\n",
			coll_mpi_job.shell.rank, carried, fell_back, ofi_coll_network(world));
	coll_mpi_job.world = NULL;
	coll_mpi_network_stop_sending();
	coll_mpi_lanes_close_all();
	ofi_coll_free(world);
}
