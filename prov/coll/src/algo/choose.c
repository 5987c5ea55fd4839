/* SPDX-License-Identifier: BSD-2-Clause */
/* Picks an algorithm, and can say why. */
#include "algo/select.h"
#include "base/base.h"
#include "base/text.h"

#define MOST_LANES_EACH 8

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
	if (algo->needs & COLL_NEEDS_LEVELS && !shape->levels)
		return "needs a node whose members lie on several sockets or caches";
	if (algo->needs & COLL_NEEDS_LANES && !coll_algo_hierarchy(algo, shape))
		return "needs several nodes, sockets or caches, one of them with several members";
	if (algo->needs & COLL_NEEDS_LANES &&
	    coll_algo_parts(algo, shape) / MOST_LANES_EACH > shape->size)
		return "needs nodes, sockets and caches with more even numbers of members";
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
	case COLL_PAIR_ON_NODE:
		return "a pair on one node";
	case COLL_PAIR_ON_NETWORK:
		return "a pair on two nodes";
	default:
		return "an oversubscribed node";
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

static void narrow(struct coll_interval *same, struct coll_interval row, uint64_t bytes)
{
	if (bytes < row.min)
		same->max = MIN(same->max, row.min - 1);
	else if (bytes > row.max)
		same->min = MAX(same->min, row.max + 1);
	else
		*same = (struct coll_interval){ MAX(same->min, row.min), MIN(same->max, row.max) };
}

struct search {
	const struct coll_shape *shape;
	const struct coll_rules *rules;
	const struct coll_call *call;
	/* The bytes for which all that has been looked at would have been the same. */
	struct coll_interval same;
	/* May be NULL. */
	struct coll_text *why;
};

/* `line` is that of the rules file, or 0 for the table. */
static bool applies(struct search *search, const struct coll_rule *rule, unsigned int line)
{
	uint64_t bytes = bytes_of(search->call);
	const char *unfit;

	if (rule->kind != search->call->kind || !coll_within(rule->ranks, search->shape->size))
		return false;
	narrow(&search->same, rule->bytes, bytes);
	if (!coll_within(rule->bytes, bytes))
		return false;
	unfit = unmet_need(rule->algo, search->shape, search->call);
	if (search->why && line)
		coll_text_add(search->why, "line %u of the rules", line);
	else if (search->why)
		coll_text_add(search->why, "the table for %s", class_name(search->shape));
	if (search->why)
		tell_rule(search->why, rule, unfit);
	return !unfit;
}

static const struct coll_algo *pick(struct search *search, const struct coll_algo *forced)
{
	const struct coll_shape *shape = search->shape;
	const struct coll_rules *rules = search->rules;
	const char *unfit = forced ? coll_algo_unfit(forced, shape, search->call) : NULL;

	if (forced && search->why) {
		coll_text_add(search->why, "forced");
		tell_verdict(search->why, forced, unfit);
	}
	if (forced && !unfit)
		return forced;
	for (size_t i = 0; rules && i < rules->count; i++) {
		if (applies(search, &rules->lines[i].rule, rules->lines[i].line))
			return rules->lines[i].rule.algo;
	}
	for (const struct coll_row *row = coll_table; row->algo; row++) {
		if (row->classes & coll_class_of(shape) &&
		    applies(search,
			    &(struct coll_rule){ row->kind, row->ranks, row->bytes, row->algo }, 0))
			return row->algo;
	}
	if (search->why)
		coll_quickest_explain(shape, rules, search->call, bytes_of(search->call),
				      search->why);
	return coll_quickest(shape, rules, search->call, bytes_of(search->call), &search->same);
}

void coll_algo_choose(const struct coll_shape *shape, const struct coll_rules *rules,
		      const struct coll_algo *forced, const struct coll_call *call,
		      struct coll_choice *choice)
{
	struct search search = { shape, rules, call, .same = { 0, UINT64_MAX } };
	size_t element_size = MAX(call->element_size, 1);

	choice->algo = pick(&search, forced);
	choice->index = index_of(call->kind, choice->algo);
	choice->min_count = search.same.min ? (search.same.min - 1) / element_size + 1 : 0;
	choice->max_count = search.same.max / element_size;
	coll_choose_window(shape, call, choice);
}

void coll_algo_explain(const struct coll_shape *shape, const struct coll_rules *rules,
		       const struct coll_algo *forced, const struct coll_call *call, char *text,
		       size_t text_size)
{
	struct coll_text why = coll_text_in(text, text_size);

	pick(&(struct search){ shape, rules, call, .why = &why }, forced);
}
