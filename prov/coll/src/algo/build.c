/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives the plan for a choice: from the cache, or by running the algorithm on a builder. */
#include "algo/algorithm.h"

#include <rdma/fi_errno.h>

static uint32_t root_of(const struct coll_call *call)
{
	return coll_kind_is(call->kind, COLL_KIND_ROOTED) ? call->root : 0;
}

/* In a rooted collective only the root has two buffers. */
static bool is_in_place(const struct coll_shape *shape, const struct coll_call *call)
{
	return call->in_place &&
	       (!coll_kind_is(call->kind, COLL_KIND_ROOTED) || shape->rank == call->root);
}

/* The narrower buffer is the member's own block of the wider one. */
static void alias_buffers(struct coll_builder *builder, const struct coll_algo_task *task,
			  uint32_t rank)
{
	builder->shared_input = task->input;
	builder->shared_result = task->result;
	if (task->input.count > task->result.count)
		builder->shared_input = coll_slice(task->input, rank, 1);
	if (task->result.count > task->input.count)
		builder->shared_result = coll_slice(task->result, rank, 1);
}

static void build_alone(const struct coll_view *view, const struct coll_algo_task *task,
			enum fi_coll_kind kind)
{
	if (kind == FI_COLL_BARRIER || kind == FI_COLL_BROADCAST || kind == FI_COLL_EXSCAN)
		return;
	if (coll_kind_is(kind, COLL_KIND_REDUCES))
		coll_copy_final(view, task->result, task->input);
	else
		coll_copy_blocks(view, task->result, task->input);
}

int coll_algo_build(const struct coll_shape *shape, const struct coll_call *call,
		    const struct coll_choice *choice, struct coll_plan **plan)
{
	uint32_t parts = coll_algo_parts(choice->algo, shape);
	struct coll_builder builder = {
		.parts = parts,
		.split = choice->split,
		.equal_blocks = !coll_kind_is(call->kind, COLL_KIND_VECTOR | COLL_KIND_RAGGED),
	};
	struct coll_view view = { .builder = &builder, .size = shape->size, .rank = shape->rank };
	struct coll_algo_task task = {
		.root = root_of(call),
		.input = { COLL_INPUT, 0, parts },
		.result = { COLL_RESULT, 0, parts },
		.ordered = coll_is_ordered(shape, call),
		.hierarchy = coll_algo_hierarchy(choice->algo, shape),
	};

	if (coll_kind_is(call->kind, COLL_KIND_WIDE_INPUT))
		task.input.count = shape->size;
	if (coll_kind_is(call->kind, COLL_KIND_WIDE_RESULT))
		task.result.count = shape->size;
	if (is_in_place(shape, call))
		alias_buffers(&builder, &task, shape->rank);

	if (shape->size == 1)
		build_alone(&view, &task, call->kind);
	else
		choice->algo->build(&view, &task);
	*plan = coll_builder_finish(&builder);
	return *plan ? 0 : -FI_ENOMEM;
}

int coll_algo_plan(struct coll_plan_cache *cache, const struct coll_shape *shape,
		   const struct coll_call *call, const struct coll_choice *choice,
		   struct coll_plan **plan)
{
	const struct coll_hierarchy *hierarchy = coll_algo_hierarchy(choice->algo, shape);
	uint64_t form = call->kind << 8 | choice->index << 3 | choice->split << 2 |
			coll_is_ordered(shape, call) << 1 | is_in_place(shape, call);
	struct coll_plan_key key = { {
		form << 32 | root_of(call),
		(uint64_t) shape->size << 32 | shape->rank,
		hierarchy ? hierarchy->hash : 0,
	} };
	int ret;

	*plan = coll_plan_cache_get(cache, &key);
	if (*plan)
		return 0;
	ret = coll_algo_build(shape, call, choice, plan);
	if (!ret)
		coll_plan_cache_put(cache, &key, *plan);
	return ret;
}
