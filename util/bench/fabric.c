/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the provider, starts the ranks, and gives the timing loop libfabric's calls. */
#include <dlfcn.h>
#include <err.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fabric.h"
#include "loop.h"
#include "reduce/reduce.h"

#define DEFAULT_RANKS 2

struct job {
	const struct options *options;
	int (*work)(struct bench *bench, struct world *world);
};

LOOP_INLINE ssize_t post(struct world *world, enum fi_coll_kind kind, const float *send,
			 float *result, size_t count, fi_addr_t root)
{
	fi_addr_t group = world->coll_addr;
	struct fid_ep *ep = world->ep;

	switch (kind) {
	case FI_COLL_BROADCAST:
		return fi_broadcast(ep, result, count, NULL, group, root, FI_FLOAT, 0, world);
	case FI_COLL_ALLTOALL:
		return fi_alltoall(ep, send, count, NULL, result, NULL, group, FI_FLOAT, 0, world);
	case FI_COLL_ALLREDUCE:
		return fi_allreduce(ep, send, count, NULL, result, NULL, group, FI_FLOAT, FI_SUM, 0,
				    world);
	case FI_COLL_ALLGATHER:
		return fi_allgather(ep, send, count, NULL, result, NULL, group, FI_FLOAT, 0, world);
	case FI_COLL_REDUCE_SCATTER:
		return fi_reduce_scatter(ep, send, count, NULL, result, NULL, group, FI_FLOAT,
					 FI_SUM, 0, world);
	case FI_COLL_REDUCE:
		return fi_reduce(ep, send, count, NULL, result, NULL, group, root, FI_FLOAT, FI_SUM,
				 0, world);
	case FI_COLL_SCATTER:
		return fi_scatter(ep, send, count, NULL, result, NULL, group, root, FI_FLOAT, 0,
				  world);
	case FI_COLL_GATHER:
		return fi_gather(ep, send, count, NULL, result, NULL, group, root, FI_FLOAT, 0,
				 world);
	default:
		return fi_barrier(ep, group, world);
	}
}

LOOP_INLINE int call(void *library, enum fi_coll_kind kind, const float *send, float *result,
		     size_t count, int root)
{
	struct world *world = library;
	struct fi_cq_entry completion;
	ssize_t ret;

	while ((ret = post(world, kind, send, result, count, world->addrs[root])) == -FI_EAGAIN)
		fi_cq_read(world->cq, &completion, 0);
	if (ret) {
		warnx("rank %d: fi_%s: %s", world->launch->rank, collective_names[kind],
		      fi_strerror(-ret));
		return 1;
	}
	while ((ret = fi_cq_read(world->cq, &completion, 1)) == -FI_EAGAIN)
		;
	return ret == 1 ? 0 : world_cq_failure(world, ret);
}

static int run(struct bench *bench, const struct batch *batch)
{
	return loop_run(bench, batch, call);
}

static int work_in(struct world *world, const struct job *job)
{
	struct bench bench = {
		.launch = world->launch, .options = job->options, .library = world, .run = run
	};
	int failed;

	snprintf(bench.description, sizeof(bench.description),
		 "%s (libfabric %u.%u), reduction kernels: %s", world->info->fabric_attr->prov_name,
		 FI_MAJOR(fi_version()), FI_MINOR(fi_version()),
		 world->ops ? coll_reduce_isa() : "the provider's own");
	failed = bench_open(&bench) || job->work(&bench, world);
	/* A collective that is pending after a failure may still write to the buffers. */
	failed |= world_close(world) != 0;
	bench_close(&bench);
	return failed;
}

static int rank_main(struct launch *launch, void *context)
{
	const struct job *job = context;
	struct fi_info *hints = world_hints(job->options->provider ?: WORLD_DEFAULT_PROVIDER);
	struct world world;
	int ret;

	if (!hints)
		errx(1, "out of memory");
	ret = world_open(&world, launch, hints, NULL);
	fi_freeinfo(hints);
	if (ret == -FI_ENODATA)
		warnx("name a provider as 'LOWER;ofi_coll', where LOWER is one that fi_info lists; "
		      "FI_PROVIDER_PATH must hold libcoll-fi.so, and FI_PROVIDER must not hide it");
	if (!ret && !world_join(&world, 0))
		return work_in(&world, job);
	world_close(&world);
	return 1;
}

/* Resolves `folder`, relative to the one that holds `file`, into PATH_MAX bytes. */
static bool resolve_beside(const char *file, const char *folder, char *resolved)
{
	char path[2 * PATH_MAX];

	if (!realpath(file, resolved))
		return false;
	snprintf(path, sizeof(path), "%s/%s", dirname(resolved), folder);
	return realpath(path, resolved);
}

/* Adds our provider's folder, in the build tree or as installed, to libfabric's own. */
static void find_provider(void)
{
	char ours[PATH_MAX], theirs[PATH_MAX], both[2 * PATH_MAX];
	Dl_info libfabric;

	if (!resolve_beside("/proc/self/exe", "../prov/coll/.libs", ours) &&
	    !realpath(PROVIDER_DIR, ours))
		return;
	if (dladdr(dlsym(RTLD_NEXT, "fi_getinfo"), &libfabric) &&
	    resolve_beside(libfabric.dli_fname, "libfabric", theirs) && strcmp(ours, theirs) != 0)
		snprintf(both, sizeof(both), "%s:%s", ours, theirs);
	else
		snprintf(both, sizeof(both), "%s", ours);
	setenv("FI_PROVIDER_PATH", both, false);
}

int fabric_run(const struct options *options, int (*work)(struct bench *bench, struct world *world))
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
			errx(USAGE_STATUS, "this launcher speaks PMI, not PMIx: use Open MPI's "
					   "mpirun, or srun --mpi=pmix");
		launch.ranks = DEFAULT_RANKS;
	}
	find_provider();
	return launch_run(&launch, rank_main, &job);
}
