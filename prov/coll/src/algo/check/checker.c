/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds all members' plans, and runs the checker's passes over them. */
#include "algo/check/checker.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>

int coll_check_init(struct coll_check *check, const struct coll_shape *shape,
		    const struct coll_call *call, const struct coll_choice *choice,
		    const bool *in_place)
{
	struct coll_shape member = *shape;
	struct coll_call own = *call;
	int ret = 0;

	*check = (struct coll_check){
		.kind = call->kind,
		.size = shape->size,
		.root = call->root,
		.commutative = call->commutative,
		.reproducible = shape->reproducible,
		.split = choice->split,
		.in_place = in_place,
		.plans = calloc(shape->size, sizeof(struct coll_plan *)),
	};
	if (!check->plans)
		return -FI_ENOMEM;
	for (member.rank = 0; member.rank < shape->size && !ret; member.rank++) {
		own.in_place = in_place && in_place[member.rank];
		ret = coll_algo_build(&member, &own, choice, &check->plans[member.rank]);
	}
	return ret;
}

void coll_check_cleanup(struct coll_check *check)
{
	for (uint32_t rank = 0; check->plans && rank < check->size; rank++)
		if (check->plans[rank])
			coll_plan_release(check->plans[rank]);
	free(check->plans);
	check->plans = NULL;
}

bool coll_check_fail(struct coll_checker *checker, struct coll_item_id id, const char *format, ...)
{
	va_list args;

	coll_text_add(&checker->error, "rank %u", id.rank);
	if (id.item != COLL_NO_ITEM)
		coll_text_add(&checker->error, ", item %u", id.item);
	coll_text_add(&checker->error, ": ");
	va_start(args, format);
	coll_text_vadd(&checker->error, format, args);
	va_end(args);
	checker->status = -FI_EINVAL;
	return false;
}

void *coll_check_alloc(struct coll_checker *checker, size_t count, size_t size)
{
	void *memory = calloc(count + 1, size);

	if (!memory && !checker->status) {
		coll_text_add(&checker->error, "out of memory");
		checker->status = -FI_ENOMEM;
	}
	return memory;
}

static uint32_t blocks_in(const struct coll_check *check, enum coll_kind_traits wide)
{
	if (coll_kind_is(check->kind, COLL_KIND_VECTOR))
		return check->plans[0]->parts;
	return coll_kind_is(check->kind, wide) ? check->size : 1;
}

static bool number_items(struct coll_checker *checker)
{
	const struct coll_check *check = checker->check;

	checker->first = coll_check_alloc(checker, check->size, sizeof(*checker->first));
	if (!checker->first)
		return false;
	for (uint32_t rank = 0; rank < check->size; rank++) {
		checker->first[rank] = checker->item_count;
		checker->item_count += check->plans[rank]->item_count;
	}
	checker->order = coll_check_alloc(checker, checker->item_count, sizeof(*checker->order));
	return checker->order;
}

static bool run_passes(struct coll_checker *checker)
{
	for (uint32_t rank = 0; rank < checker->check->size; rank++)
		if (!coll_check_form(checker, rank) || !coll_check_hazards(checker, rank))
			return false;
	if (!coll_check_schedule(checker) || !coll_check_in_order(checker))
		return false;
	return checker->check->kind == FI_COLL_BARRIER ? coll_check_barrier(checker)
						       : coll_check_values(checker);
}

int coll_check_run(const struct coll_check *check, char *error, size_t error_size)
{
	struct coll_checker checker = {
		.check = check,
		.input_blocks = blocks_in(check, COLL_KIND_WIDE_INPUT),
		.result_blocks = blocks_in(check, COLL_KIND_WIDE_RESULT),
		.error = coll_text_in(error, error_size),
	};

	if (number_items(&checker))
		run_passes(&checker);
	free(checker.first);
	free(checker.order);
	return checker.status;
}
