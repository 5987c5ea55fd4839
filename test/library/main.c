/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs each test on forked ranks: library_test NODES [WORD] */
#include <stdio.h>
#include <unistd.h>

#include "test.h"

#define SECONDS 60

struct launch *job;
struct ofi_coll_comm *world;
int rank, size;
bool spans_nodes;

static const char *nodes;

#define ROW(function) { #function, function },

static struct test {
	const char *name;
	void (*run)(void);
} tests[] = { TESTS(ROW) };

void fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "rank %d: %s:%d: not true: %s (last error: %s)\n", rank, file, line,
		condition, ofi_coll_error());
	_exit(1);
}

static int allgather(void *launch, const void *own, void *all, size_t len)
{
	return launch_allgather(launch, own, len, all);
}

struct ofi_coll_config job_config(void)
{
	return (struct ofi_coll_config){
		.rank = rank, .size = size, .allgather = allgather, .context = job
	};
}

void check_sum(struct ofi_coll_comm *comm, int salt)
{
	int ranks = ofi_coll_size(comm), own = ofi_coll_rank(comm) + salt, sum;

	OK(ofi_coll_allreduce(comm, &own, &sum, 1, OFI_COLL_INT32, OFI_COLL_SUM, NULL));
	CHECK(sum == ranks * (ranks - 1) / 2 + ranks * salt);
}

static int run_rank(struct launch *launch, void *context)
{
	const struct test *test = context;
	struct ofi_coll_config config;

	job = launch;
	rank = launch->rank;
	size = launch->size;
	setenv("FI_OFI_COLL_NODE", (char[]){ nodes[rank], 0 }, true);
	config = job_config();
	config.flags = strstr(test->name, "threads") ? OFI_COLL_THREADS : 0;
	OK(ofi_coll_init(&config, &world));
	CHECK(ofi_coll_rank(world) == rank && ofi_coll_size(world) == size);
	test->run();
	ofi_coll_free(world);
	return 0;
}

int main(int argc, char **argv)
{
	int failures = 0;

	/* A test that is picked by name may take more ranks. */
	if (argc < 2 || (argc == 2 && strlen(argv[1]) > MAX_RANKS))
		return 2;
	nodes = argv[1];
	spans_nodes = nodes[strspn(nodes, "a")];
	for (struct test *test = tests; test < tests + sizeof(tests) / sizeof(*tests); test++) {
		bool failed;

		if (argc > 2 && !strstr(test->name, argv[2]))
			continue;
		failed = launch_run(&(struct launch_options){ .ranks = (int) strlen(nodes),
							      .deadline = SECONDS },
				    run_rank, test);
		printf("%s %s on %s\n", failed ? "FAILED" : "ok", test->name, nodes);
		fflush(stdout);
		failures += failed;
	}
	return failures != 0;
}
