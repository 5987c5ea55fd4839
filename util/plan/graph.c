/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds the members' plans one at a time, keeps what timing needs, and pairs up the messages. */
#include "graph.h"
#include "census.h"
#include "plan/grow.h"

/* An estimate from a sample may be this much too high. */
#define ESTIMATE_SLACK 1.1

static struct step *next_step(struct graph *graph)
{
	graph->steps = must_have(
		coll_grow(graph->steps, graph->step_count, &graph->step_room, sizeof(struct step)));
	return &graph->steps[graph->step_count];
}

static void add_edge(struct graph *graph, uint32_t successor)
{
	graph->successors = must_have(coll_grow(graph->successors, graph->edge_count,
						&graph->edge_room, sizeof(successor)));
	graph->successors[graph->edge_count++] = successor;
}

static bool share_cache(const struct coll_hierarchy *levels, uint32_t a, uint32_t b)
{
	return levels &&
	       coll_domain_of(levels, levels->depth, a) == coll_domain_of(levels, levels->depth, b);
}

/* Until messages are paired, `match` holds the peer. */
static void add_steps(struct graph *graph, uint32_t rank, const struct coll_plan *plan)
{
	bool *written = must_have(calloc(plan->item_count + 1, sizeof(*written)));
	uint32_t first = graph->step_count, node = graph_node(graph, rank);

	for (uint32_t i = 0; i < plan->item_count; i++) {
		const struct coll_item *item = &plan->items[i];
		bool local = coll_item_is_message(item) && graph_node(graph, item->peer) == node;

		*next_step(graph) = (struct step){
			.rank = rank,
			.kind = item->kind,
			.local = local,
			.near = local && share_cache(graph->levels, rank, item->peer),
			.repeats = written[item->first_twin],
			.match = item->peer,
			.first_successor = graph->edge_count,
			.waits = plan->waits[i],
			.bytes = window_item_bytes(graph->windows.first, item),
			.last_bytes = window_item_bytes(graph->windows.last, item),
		};
		graph->step_count++;
		written[item->first_twin] |= local;
		for (uint32_t j = 0; j < item->successor_count; j++)
			add_edge(graph, first + item->successors[j]);
	}
	graph->first_step[rank + 1] = graph->step_count;
	free(written);
}

static void weigh_sends(struct graph *graph, uint32_t rank)
{
	uint64_t earlier = graph->windows.count - 1, messages = 0, bytes = 0;

	for (uint32_t i = graph->first_step[rank]; i < graph->first_step[rank + 1]; i++) {
		const struct step *step = &graph->steps[i];

		if (step->kind != COLL_SEND)
			continue;
		/* An empty message is sent in the first window only. */
		messages += step->bytes ? earlier + (step->last_bytes > 0) : 1;
		bytes += earlier * step->bytes + step->last_bytes;
	}
	graph->load.messages = MAX(graph->load.messages, messages);
	graph->load.bytes = MAX(graph->load.bytes, bytes);
}

static bool add_member(struct graph *graph, uint32_t rank, const struct coll_plan *plan)
{
	size_t scratch = window_scratch(graph->windows.first, plan), edges = 0;
	uint64_t memory = plan_footprint(plan, scratch, graph->windows.depth);

	for (uint32_t i = 0; i < plan->item_count; i++)
		edges += plan->waits[i];
	if ((double) (graph->step_count + plan->item_count) * graph->windows.count >
		    GRAPH_MAX_STEPS ||
	    graph->edge_count + edges > GRAPH_MAX_EDGES)
		return false;
	add_steps(graph, rank, plan);
	weigh_sends(graph, rank);
	graph->load.memory = MAX(graph->load.memory, memory);
	return true;
}

/* Lists all sends by receiver, then by sender, then in program order. Rank r's end at ends[r]. */
static uint32_t *sort_sends(const struct graph *graph, uint32_t *ends)
{
	uint32_t *sends;

	for (size_t i = 0; i < graph->step_count; i++)
		if (graph->steps[i].kind == COLL_SEND)
			ends[graph->steps[i].match + 1]++;
	for (uint32_t rank = 0; rank < graph->size; rank++)
		ends[rank + 1] += ends[rank];
	sends = must_have(calloc(ends[graph->size] + 1, sizeof(*sends)));
	for (size_t i = 0; i < graph->step_count; i++)
		if (graph->steps[i].kind == COLL_SEND)
			sends[ends[graph->steps[i].match]++] = i;
	return sends;
}

/* The n-th send to a peer meets that peer's n-th receive from the sender. */
static void pair_messages(struct graph *graph)
{
	uint32_t *ends = must_have(calloc(graph->size + 1, sizeof(*ends)));
	uint32_t *next_from = must_have(calloc(graph->size + 1, sizeof(*next_from)));
	uint32_t *sends = sort_sends(graph, ends);
	struct step *steps = graph->steps;

	for (uint32_t rank = 0, start = 0; rank < graph->size; start = ends[rank++]) {
		for (uint32_t at = ends[rank]; at-- > start;)
			next_from[steps[sends[at]].rank] = at;
		for (uint32_t i = graph->first_step[rank]; i < graph->first_step[rank + 1]; i++) {
			if (steps[i].kind != COLL_RECV && steps[i].kind != COLL_RECV_REDUCE)
				continue;
			steps[i].match = sends[next_from[steps[i].match]++];
			steps[steps[i].match].match = i;
		}
	}
	free(sends);
	free(next_from);
	free(ends);
}

bool graph_build(struct graph *graph, const struct request *request,
		 const struct coll_choice *choice)
{
	struct windows windows = windows_of(request, choice);
	double enough = ESTIMATE_SLACK * GRAPH_MAX_STEPS / windows.count;
	bool fits = true;

	if (census_estimate(request, choice, enough) > enough)
		return false;
	*graph = (struct graph){
		.windows = windows,
		.size = request->shape.size,
		.ranks_per_node = MAX(request->ranks_per_node, 1),
		.levels = request->shape.levels,
		.first_step = must_have(calloc(request->shape.size + 1, sizeof(uint32_t))),
	};
	for (uint32_t rank = 0; rank < graph->size && fits; rank++) {
		struct coll_plan *plan = request_plan(request, choice, rank);

		fits = add_member(graph, rank, plan);
		coll_plan_release(plan);
	}
	if (!fits) {
		graph_cleanup(graph);
		return false;
	}
	next_step(graph)->first_successor = graph->edge_count;
	pair_messages(graph);
	return true;
}

void graph_cleanup(struct graph *graph)
{
	free(graph->steps);
	free(graph->first_step);
	free(graph->successors);
}
