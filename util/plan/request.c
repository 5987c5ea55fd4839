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

void shape_lay_out(struct coll_shape *shape, const struct request *request, bool dealt)
{
	static struct coll_choice_cache choices;
	struct coll_shape given = *shape;
	struct coll_site *sites = must_have(calloc(given.size, sizeof(*sites)));
	uint32_t per_node = MAX(request->ranks_per_node, 1), nodes = howmany(given.size, per_node);

	for (uint32_t rank = 0; rank < given.size; rank++) {
		uint32_t place = dealt ? rank / nodes : rank % per_node;

		sites[rank] =
			(struct coll_site){ { dealt ? rank % nodes : rank / per_node,
					      place / (request->ranks_per_socket ?: per_node), 0,
					      place / (request->ranks_per_cache ?: per_node) } };
	}
	if (coll_shape_init(shape, given.size, given.rank, sites))
		must_have(NULL);
	shape->nics = 1;
	shape->oversubscribed = given.oversubscribed;
	shape->reproducible = given.reproducible;
	shape->choices = &choices;
	free(sites);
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
