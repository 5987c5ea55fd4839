/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts the ranks, and gives the timing loop the library's calls. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "datatypes.h"
#include "library.h"
#include "loop.h"
#include "reduce/reduce.h"

#define DEFAULT_RANKS 2

struct job {
	const struct options *options;
	int (*work)(struct bench *bench);
};

int library_check(const struct bench *bench, int ret)
{
	if (ret)
		warnx("rank %d: %s", bench->launch->rank, ofi_coll_error());
	return ret;
}

LOOP_INLINE int call(struct bench *bench, enum fi_coll_kind kind, const void *send, void *result,
		     size_t count, int root)
{
	const struct datatype *datatype = bench->options->datatype;
	struct ofi_coll_call call = { .kind = (enum ofi_coll_kind) kind,
				      .datatype = datatype ? datatype->number : OFI_COLL_FLOAT,
				      .op = OFI_COLL_SUM,
				      .root = root,
				      .count = count,
				      .input.base = (void *) send,
				      .result.base = result };
	const int rank = bench->launch->rank, size = bench->launch->size;

	if (kind >= FI_COLL_ALLGATHERV) {
		size_t *sent = bench->arrays, *received = sent + size, *offsets = received + size;

		for (int peer = 0; peer < size; peer++) {
			sent[peer] = data_block_count(bench, kind, count, rank, peer);
			received[peer] = data_block_count(bench, kind, count, peer, rank);
			offsets[peer] = peer * count;
		}
		call.count = kind == FI_COLL_SCATTERV ? received[root] : sent[root];
		call.input = (struct ofi_coll_buffer){ (void *) send, NULL, sent, offsets };
		call.result = (struct ofi_coll_buffer){ result, NULL, received, offsets };
	}
	return ofi_coll_run(bench->library, &call, NULL);
}

static int run(struct bench *bench, const struct batch *batch)
{
	return library_check(bench, loop_run(bench, batch, call));
}

static int allgather(void *launch, const void *own, void *all, size_t len)
{
	return launch_allgather(launch, own, len, all);
}

int library_open(const struct bench *bench, struct ofi_coll_comm **comm)
{
	struct ofi_coll_config config = { bench->launch->rank, bench->launch->size, allgather,
					  bench->launch, .provider = bench->options->provider };

	return library_check(bench, ofi_coll_init(&config, comm));
}

static int rank_main(struct launch *launch, void *context)
{
	const struct job *job = context;
	struct bench bench = { .launch = launch, .options = job->options, .run = run };
	struct ofi_coll_comm *comm;
	int failed;

	if (library_open(&bench, &comm))
		return 1;
	bench.library = comm;
	bench.arrays = calloc(3 * launch->size, sizeof(size_t));
	if (!bench.arrays)
		errx(1, "out of memory");
	snprintf(bench.description, sizeof(bench.description),
		 "ofi_coll (network: %s), reduction kernels: %s", ofi_coll_network(comm),
		 coll_reduce_isa());
	failed = bench_open(&bench) || job->work(&bench);
	ofi_coll_free(comm);
	bench_close(&bench);
	free(bench.arrays);
	return failed;
}

int library_run(const struct options *options, int (*work)(struct bench *bench))
{
	struct launch_options launch = options->launch;
	struct job job = { .options = options, .work = work };

	if (launch_is_managed()) {
		if (launch.ranks || launch.deadline)
			errx(USAGE_STATUS, "leave out --ranks and --timeout under mpirun or srun, "
					   "which start and end the ranks");
	} else if (!launch.ranks) {
		/* Each of its processes would time a job of its own. */
		if (getenv("PMI_RANK"))
			errx(USAGE_STATUS, "this launcher gives neither PMIx nor PMI_FD: use "
					   "mpirun, or srun --mpi=pmix");
		launch.ranks = DEFAULT_RANKS;
	}
	return launch_run(&launch, rank_main, &job);
}
