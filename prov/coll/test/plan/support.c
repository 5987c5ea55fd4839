/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes the groups, calls and rules that the tests of plans work on. */
#include "support.h"

#include "base/text.h"

#include <stdlib.h>

bool next_algo(struct algo_case *current)
{
	size_t index = 0;

	while (current->algo && coll_algo_at(current->kind, index++) != current->algo)
		continue;
	current->algo = coll_algo_at(current->kind, index);
	if (!current->algo)
		current->algo = coll_algo_at(++current->kind, 0);
	return current->algo;
}

static uint32_t scramble(uint32_t rank, uint32_t size)
{
	return (rank + size) * (rank + 7) * 2654435761U >> 16;
}

static uint32_t node_number(uint32_t rank, uint32_t size, enum layout layout)
{
	switch (layout) {
	case LONE_RANKS:
		return rank;
	case NODES_OF_EIGHT:
		return rank / 8;
	case NODES_OF_1_2_3:
		return rank / 6 * 3 + (rank % 6 > 0) + (rank % 6 > 2);
	case ROUND_ROBIN:
		return rank % (2 + size % 4);
	case THREE_LEVELS:
		return rank / 12;
	case SHUFFLED_LEVELS:
		return scramble(rank, size) % (2 + size / 24);
	case SHUFFLED:
		return scramble(rank, size) % (2 + size / 5);
	default:
		return 0;
	}
}

static struct coll_site site_of(uint32_t rank, uint32_t size, enum layout layout)
{
	uint32_t node = node_number(rank, size, layout), draw = scramble(rank + 1, size);

	if (layout == SHUFFLED_LEVELS)
		return (struct coll_site){ { node, draw % 2, draw / 2 % 5 / 4, draw / 16 % 2 } };
	if (layout >= THREE_LEVELS)
		return (struct coll_site){ { node, rank / 6, 0, rank / 2 } };
	return (struct coll_site){ { node } };
}

struct coll_shape shape_of(uint32_t size, enum layout layout)
{
	static struct coll_choice_cache choices;
	struct coll_site *sites = calloc(size + 1, sizeof(*sites));
	struct coll_shape shape;

	if (!sites)
		abort();
	for (uint32_t rank = 0; rank < size; rank++)
		sites[rank] = site_of(rank, size, layout);
	if (coll_shape_init(&shape, size, 0, sites))
		cr_assert_fail("no shape for %u members", size);
	shape.oversubscribed = layout == OVERSUBSCRIBED_NODE;
	shape.nics = 1;
	shape.choices = &choices;
	free(sites);
	return shape;
}

struct coll_call call_of(enum fi_coll_kind kind, size_t bytes)
{
	return (struct coll_call){ kind, .count = bytes / 4, .element_size = 4,
				   .commutative = true };
}

struct coll_choice choice_of(const struct coll_shape *shape, const struct coll_call *call,
			     const char *forced)
{
	const struct coll_algo *algo = forced ? coll_algo_find(call->kind, forced) : NULL;
	struct coll_choice choice;

	coll_algo_choose(shape, NULL, algo, call, &choice);
	if (forced && choice.algo != algo)
		cr_assert_fail("%s %s was not chosen", coll_kind_name(call->kind), forced);
	return choice;
}

struct coll_plan *plan_of(const struct coll_shape *shape, const struct coll_call *call,
			  const char *forced)
{
	struct coll_choice choice = choice_of(shape, call, forced);
	struct coll_plan *plan;

	if (coll_algo_build(shape, call, &choice, &plan))
		cr_assert_fail("no plan for %s", coll_kind_name(call->kind));
	return plan;
}

static void add_range(struct coll_text *text, const char *before, struct coll_range range)
{
	static const char *const buffers[] = { "in", "out", "tmp" };

	if (!range.count)
		return;
	coll_text_add(text, "%s%s%u", before,
		      buffers[range.buffer < COLL_SCRATCH ? range.buffer : COLL_SCRATCH],
		      range.first);
	if (range.count > 1)
		coll_text_add(text, "-%u", range.first + range.count - 1);
}

const char *plan_text(const struct coll_plan *plan)
{
	static const char *const kinds[] = { "send", "recv", "recv_reduce", "reduce", "copy" };
	static char buffer[ERROR_SIZE];
	struct coll_text text = coll_text_in(buffer, sizeof(buffer));

	for (uint32_t i = 0; i < plan->item_count; i++) {
		const struct coll_item *item = &plan->items[i];

		coll_text_add(&text, "%s%s", i ? "; " : "", kinds[item->kind]);
		add_range(&text, " ", item->dst);
		add_range(&text, " ", item->src);
		add_range(&text, " ", item->right);
	}
	return buffer;
}

int load_rules(const char *text, size_t length, struct coll_rules **rules, char error[ERROR_SIZE])
{
	FILE *file = tmpfile();
	char path[32], *name;
	int ret;

	cr_assert(file && fwrite(text, 1, length, file) == length && !fflush(file));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
	ret = coll_rules_load(path, rules, error, ERROR_SIZE);
	fclose(file);
	while ((name = strstr(error, path)))
		memmove(name, name + strlen(path), strlen(name + strlen(path)) + 1);
	return ret;
}

struct coll_rules *rules_of(const char *text)
{
	struct coll_rules *rules;
	char error[ERROR_SIZE];

	cr_assert_eq(load_rules(text, strlen(text), &rules, error), 0, "%s", error);
	return rules;
}
