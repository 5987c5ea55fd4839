/* SPDX-License-Identifier: BSD-2-Clause */
/* The benchmark on MPI's collectives. MPI's default error handler ends the job on any failure. */
#include <err.h>
#include <limits.h>

#include "loop.h"
#include "mpi_job.h"

LOOP_INLINE int call(struct bench *bench, enum fi_coll_kind kind, const void *send, void *result,
		     size_t count, int root)
{
	MPI_Comm world = MPI_COMM_WORLD;

	switch (kind) {
	case FI_COLL_BROADCAST:
		return MPI_Bcast(result, count, MPI_FLOAT, root, world);
	case FI_COLL_ALLTOALL:
		return MPI_Alltoall(send, count, MPI_FLOAT, result, count, MPI_FLOAT, world);
	case FI_COLL_ALLREDUCE:
		return MPI_Allreduce(send, result, count, MPI_FLOAT, MPI_SUM, world);
	case FI_COLL_ALLGATHER:
		return MPI_Allgather(send, count, MPI_FLOAT, result, count, MPI_FLOAT, world);
	case FI_COLL_REDUCE_SCATTER:
		return MPI_Reduce_scatter_block(send, result, count, MPI_FLOAT, MPI_SUM, world);
	case FI_COLL_REDUCE:
		return MPI_Reduce(send, result, count, MPI_FLOAT, MPI_SUM, root, world);
	case FI_COLL_SCATTER:
		return MPI_Scatter(send, count, MPI_FLOAT, result, count, MPI_FLOAT, root, world);
	case FI_COLL_GATHER:
		return MPI_Gather(send, count, MPI_FLOAT, result, count, MPI_FLOAT, root, world);
	default:
		return MPI_Barrier(world);
	}
}

static int run(struct bench *bench, const struct batch *batch)
{
	return loop_run(bench, batch, call);
}

int main(int argc, char **argv)
{
	MPI_Comm world = MPI_COMM_WORLD;
	struct launch launch;
	struct options options;
	struct bench bench = { .launch = &launch, .options = &options, .run = run };

	options_parse(
		&options, TOOL_MPI_BENCH,
		"Times MPI's collectives as fi_coll_bench does ofi_coll's. Start it with mpirun.",
		argc, argv);
	if (options.max_bytes / sizeof(float) > INT_MAX)
		errx(USAGE_STATUS, "MPI cannot count the floats in %zu bytes", options.max_bytes);
	MPI_Init(&argc, &argv);
	launch = mpi_job(&world);
	/* In a race, every runner's ranks must sit on the same CPUs. */
	if (options.driver)
		launch_pin(launch.rank, launch.size);
	mpi_job_describe(bench.description, sizeof(bench.description));
	if (bench_open(&bench) || bench_report(&bench))
		MPI_Abort(MPI_COMM_WORLD, 1);
	bench_close(&bench);
	return MPI_Finalize();
}
