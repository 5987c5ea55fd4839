/* SPDX-License-Identifier: BSD-2-Clause */
/* What the user asks of fi_coll_plan, and the commands that answer it. */
#ifndef PLAN_REQUEST_H
#define PLAN_REQUEST_H

#include "algo/model.h"

#define USAGE_STATUS 2

enum command {
	EXPLAIN = 1 << 0,
	VERIFY = 1 << 1,
	SIMULATE = 1 << 2,
};

struct request {
	enum command command;
	/* ranks_per_node is 0, and has_kind false, if the user did not say. */
	uint32_t ranks_per_node;
	/* 0 unless a node is divided so. */
	uint32_t ranks_per_socket, ranks_per_cache;
	bool has_kind;
	struct coll_shape shape;
	struct coll_call call;
	struct coll_rules *rules;
	const struct coll_algo *forced;
	struct coll_model model;
	bool dot, all, join;
};

/* options.c. Exits after --help, and if the command line or the rules file is bad. */
void request_parse(struct request *request, int argc, char **argv);

/* request.c */
void request_cleanup(struct request *request);
/* Sets who lies where: nodes are filled one by one, or else dealt a rank each in turn. */
void shape_lay_out(struct coll_shape *shape, const struct request *request, bool dealt);
/* Prints, with no newline, a phrase such as "allreduce of 8 bytes on 24 ranks, 4 on a node". */
void request_print(const struct request *request);
/* Exits if `memory` is NULL. */
void *must_have(void *memory);
/* Exits if memory runs out. The caller releases the plan. */
struct coll_plan *request_plan(const struct request *request, const struct coll_choice *choice,
			       uint32_t rank);

/* footprint.c. The bytes of a plan, and of the engine's block for each open window. */
uint64_t plan_footprint(const struct coll_plan *plan, size_t scratch, uint32_t open_windows);

/* Each returns the exit status. */
int explain(const struct request *request);
int verify(const struct request *request);
int simulate(const struct request *request);
/* Prints the prediction for a join. */
void simulate_join(const struct request *request);

#endif
