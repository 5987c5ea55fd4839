/* SPDX-License-Identifier: BSD-2-Clause */
/* What every command does with a request. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "request.h"

void *must_have(void *memory)
{
	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

void shape_lay_out(struct coll_shape *shape, uint32_t ranks_per_node, bool dealt)
{
	struct coll_shape given = *shape;
	uint32_t *node_of = must_have(calloc(given.size, sizeof(*node_of)));
	uint32_t nodes = howmany(given.size, ranks_per_node);

	for (uint32_t rank = 0; rank < given.size; rank++)
		node_of[rank] = dealt ? rank % nodes : rank - rank % ranks_per_node;
	if (coll_shape_init(shape, given.size, given.rank, node_of))
		must_have(NULL);
	shape->oversubscribed = given.oversubscribed;
	shape->reproducible = given.reproducible;
	free(node_of);
}

void request_cleanup(struct request *request)
{
	coll_shape_cleanup(&request->shape);
	coll_rules_free(request->rules);
}

void request_print(const struct request *request)
{
	const struct coll_call *call = &request->call;
	const struct coll_shape *shape = &request->shape;

	printf("%s", request->join ? "join" : coll_kind_name(call->kind));
	if (!request->join && call->kind != FI_COLL_BARRIER)
		printf(" of %zu bytes", call->count * call->element_size);
	printf(" on %u rank%s, ", shape->size, shape->size == 1 ? "" : "s");
	if (shape->node_count == 1)
		printf("on one node");
	else
		printf("%u on a node", MAX(request->ranks_per_node, 1));
}

struct coll_plan *request_plan(const struct request *request, const struct coll_choice *choice,
			       uint32_t rank)
{
	struct coll_shape shape = request->shape;
	struct coll_plan *plan = NULL;

	shape.rank = rank;
	coll_algo_build(&shape, &request->call, choice, &plan);
	return must_have(plan);
}
