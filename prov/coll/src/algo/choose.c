/* SPDX-License-Identifier: BSD-2-Clause */
/* Picks an algorithm, and can say why. */
#include "algo/nodes.h"
#include "algo/select.h"
#include "base/base.h"
#include "base/text.h"

static uint32_t index_of(enum fi_coll_kind kind, const struct coll_algo *algo)
{
	uint32_t index = 0;

	while (index < COLL_MAX_ALGOS && coll_kinds[kind].algos[index] != algo)
		index++;
	return index;
}

static inline const char *unmet_need(const struct coll_algo *algo, const struct coll_shape *shape,
				     const struct coll_call *call)
{
	if (algo->needs & COLL_NEEDS_NODES && !shape->nodes)
		return "needs several nodes, one of them with several members";
	if (algo->needs & (COLL_NEEDS_ANY_TREE | COLL_NEEDS_ANY_ORDER) && shape->reproducible)
		return "does not compute the fixed tree of reproducible mode";
	if (algo->needs & COLL_NEEDS_ANY_ORDER && !call->commutative)
		return "needs a commutative operation";
	if (algo->max_members && shape->size > algo->max_members)
		return "would send one peer too many messages in so large a group";
	return NULL;
}

const char *coll_algo_unfit(const struct coll_algo *algo, const struct coll_shape *shape,
			    const struct coll_call *call)
{
	if (index_of(call->kind, algo) == COLL_MAX_ALGOS)
		return "belongs to another collective";
	return unmet_need(algo, shape, call);
}

static uint64_t bytes_of(const struct coll_call *call)
{
	uint64_t bytes;

	if (coll_kind_is(call->kind, COLL_KIND_UNSIZED))
		return 0;
	return __builtin_mul_overflow(call->count, call->element_size, &bytes) ? UINT64_MAX : bytes;
}

static const char *class_name(const struct coll_shape *shape)
{
	switch (coll_class_of(shape)) {
	case COLL_ON_NODE:
		return "one node";
	case COLL_ON_OVERSUBSCRIBED:
		return "an oversubscribed node";
	case COLL_ON_NETWORK:
		return "a node for each member";
	default:
		return "several nodes";
	}
}

static void tell_verdict(struct coll_text *why, const struct coll_algo *algo, const char *unfit)
{
	if (unfit)
		coll_text_add(why, ": passed over, since %s %s\n", algo->name, unfit);
	else
		coll_text_add(why, ": %s is chosen\n", algo->name);
}

static void tell_rule(struct coll_text *why, const struct coll_rule *rule, const char *unfit)
{
	char line[COLL_RULE_SIZE];

	coll_rule_format(rule, line);
	coll_text_add(why, " has \"%s\"", line);
	tell_verdict(why, rule->algo, unfit);
}

static inline const struct coll_algo *by_rules(const struct coll_shape *shape,
					       const struct coll_rules *rules,
					       const struct coll_call *call, struct coll_text *why)
{
	uint64_t bytes = bytes_of(call);

	for (size_t i = 0; i < rules->count; i++) {
		const struct coll_rule *rule = &rules->lines[i].rule;
		const char *unfit;

		if (rule->kind != call->kind || !coll_within(rule->ranks, shape->size) ||
		    !coll_within(rule->bytes, bytes))
			continue;
		unfit = unmet_need(rule->algo, shape, call);
		if (why) {
			coll_text_add(why, "line %u of the rules", rules->lines[i].line);
			tell_rule(why, rule, unfit);
		}
		if (!unfit)
			return rule->algo;
	}
	return NULL;
}

static unsigned int classes_of(const struct coll_shape *shape)
{
	bool packed = shape->nodes && shape->nodes->in_rank_order;

	return coll_class_of(shape) | (packed ? COLL_ON_PACKED : 0);
}

static inline const struct coll_algo *by_table(const struct coll_shape *shape,
					       const struct coll_call *call, struct coll_text *why)
{
	unsigned int classes = classes_of(shape);
	uint64_t bytes = bytes_of(call);

	for (const struct coll_row *row = coll_table[call->kind];; row++) {
		const char *unfit;

		if (!(row->classes & classes) || !coll_within(row->ranks, shape->size) ||
		    !coll_within(row->bytes, bytes))
			continue;
		unfit = unmet_need(row->algo, shape, call);
		if (why) {
			struct coll_rule rule = { call->kind, row->ranks, row->bytes, row->algo };

			coll_text_add(why, "the table for %s", class_name(shape));
			tell_rule(why, &rule, unfit);
		}
		if (!unfit)
			return row->algo;
	}
}

/* `why` may be NULL. */
static inline const struct coll_algo *pick(const struct coll_shape *shape,
					   const struct coll_rules *rules,
					   const struct coll_algo *forced,
					   const struct coll_call *call, struct coll_text *why)
{
	const struct coll_algo *ruled;

	if (forced) {
		const char *unfit = coll_algo_unfit(forced, shape, call);

		if (why) {
			coll_text_add(why, "forced");
			tell_verdict(why, forced, unfit);
		}
		if (!unfit)
			return forced;
	}
	ruled = rules ? by_rules(shape, rules, call, why) : NULL;
	return ruled ? ruled : by_table(shape, call, why);
}

static void narrow(struct coll_interval *same, struct coll_interval row, uint64_t bytes)
{
	if (bytes < row.min)
		same->max = MIN(same->max, row.min - 1);
	else if (bytes > row.max)
		same->min = MAX(same->min, row.max + 1);
	else
		*same = (struct coll_interval){ MAX(same->min, row.min), MIN(same->max, row.max) };
}

/* The counts about the call's at which no rule or row that applies begins or ends. */
static void find_same_counts(const struct coll_shape *shape, const struct coll_rules *rules,
			     const struct coll_call *call, struct coll_choice *choice)
{
	size_t element_size = MAX(call->element_size, 1);
	struct coll_interval same = { 0, UINT64_MAX };
	uint64_t bytes = bytes_of(call);

	for (size_t i = 0; rules && i < rules->count; i++) {
		const struct coll_rule *rule = &rules->lines[i].rule;

		if (rule->kind == call->kind && coll_within(rule->ranks, shape->size))
			narrow(&same, rule->bytes, bytes);
	}
	for (const struct coll_row *row = coll_table[call->kind];; row++) {
		if (!(row->classes & classes_of(shape)) || !coll_within(row->ranks, shape->size))
			continue;
		narrow(&same, row->bytes, bytes);
		if (coll_within(row->bytes, bytes) && !unmet_need(row->algo, shape, call))
			break;
	}
	choice->min_count = same.min ? (same.min - 1) / element_size + 1 : 0;
	choice->max_count = same.max / element_size;
}

void coll_algo_choose(const struct coll_shape *shape, const struct coll_rules *rules,
		      const struct coll_algo *forced, const struct coll_call *call,
		      struct coll_choice *choice)
{
	choice->algo = pick(shape, rules, forced, call, NULL);
	choice->index = index_of(call->kind, choice->algo);
	find_same_counts(shape, rules, call, choice);
	coll_choose_window(shape, call, choice);
}

void coll_algo_explain(const struct coll_shape *shape, const struct coll_rules *rules,
		       const struct coll_algo *forced, const struct coll_call *call, char *text,
		       size_t text_size)
{
	struct coll_text why = coll_text_in(text, text_size);

	pick(shape, rules, forced, call, &why);
}
