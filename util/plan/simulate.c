/* SPDX-License-Identifier: BSD-2-Clause */
/* simulate: prints the model, and what it predicts for one algorithm or for all. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "graph.h"

static void print_model(const struct request *request)
{
	const double *of = request->model.of;

	printf("Simulated: ");
	request_print(request);
	printf("\nnetwork: latency %g us, overhead %g us, gap %g us, %g x %g GB/s, eager up to "
	       "%.0f B\n",
	       of[COLL_LATENCY], of[COLL_OVERHEAD], of[COLL_GAP], of[COLL_NICS], of[COLL_BANDWIDTH],
	       of[COLL_EAGER_LIMIT]);
	printf("node: latency %g us, or %g us in a cache, overhead %g us, %g GB/s; compute: %g "
	       "GB/s; memory: %g GB/s\n\n",
	       of[COLL_NODE_LATENCY], of[COLL_CACHE_LATENCY], of[COLL_NODE_OVERHEAD],
	       of[COLL_NODE_BANDWIDTH], of[COLL_COMPUTE_BANDWIDTH], of[COLL_MEMORY_BANDWIDTH]);
}

static void print_heading(const struct request *request)
{
	print_model(request);
	printf("%-19s %14s %8s %9s %14s %12s\n", "algorithm", "time (us)", "windows", "messages",
	       "sent (B)", "memory (B)");
}

/* Frees the graph. Ends no line. */
static void print_prediction(const struct request *request, const struct coll_algo *algo,
			     struct graph *graph)
{
	printf("%-19s %14.3f %8" PRIu64 " %9" PRIu64 " %14" PRIu64 " %12" PRIu64, algo->name,
	       graph_time(graph, &request->model), graph->windows.count, graph->load.messages,
	       graph->load.bytes, graph->load.memory);
	graph_cleanup(graph);
}

/* Returns whether there was a prediction. */
static bool print_candidate(const struct request *request, const struct coll_algo *algo)
{
	const char *unfit = coll_algo_unfit(algo, &request->shape, &request->call);
	struct coll_choice choice;
	struct graph graph;

	coll_algo_choose(&request->shape, NULL, algo, &request->call, &choice);
	if (unfit || !graph_build(&graph, request, &choice)) {
		printf("%-19s %s", algo->name, unfit ?: "is too big to simulate");
		return false;
	}
	print_prediction(request, algo, &graph);
	return true;
}

static int compare_all(const struct request *request, const struct coll_algo *chosen)
{
	const struct coll_algo *algo;
	bool predicted = false;

	print_heading(request);
	for (size_t i = 0; (algo = coll_algo_at(request->call.kind, i)); i++) {
		predicted |= print_candidate(request, algo);
		printf("%s\n", algo == chosen ? "  chosen" : "");
		fflush(stdout);
	}
	return predicted ? EXIT_SUCCESS : EXIT_FAILURE;
}

int simulate(const struct request *request)
{
	struct coll_choice choice;
	struct graph graph;

	if (request->join) {
		print_model(request);
		simulate_join(request);
		return EXIT_SUCCESS;
	}
	coll_algo_choose(&request->shape, request->rules, request->forced, &request->call, &choice);
	if (request->all)
		return compare_all(request, choice.algo);
	if (!graph_build(&graph, request, &choice)) {
		warnx("%s is too big to simulate: it takes over %.0f million steps, counting all "
		      "members and windows; ask for fewer ranks or bytes",
		      choice.algo->name, GRAPH_MAX_STEPS / 1e6);
		return EXIT_FAILURE;
	}
	print_heading(request);
	print_prediction(request, choice.algo, &graph);
	printf("\n");
	return EXIT_SUCCESS;
}
