/* SPDX-License-Identifier: BSD-2-Clause */
/* What a choice is made from: the built-in table, the user's rules and the window policy. */
#ifndef COLL_SELECT_H
#define COLL_SELECT_H

#include "algo/algorithm.h"
#include "algo/interval.h"
#include "base/settings.h"

enum coll_shape_class {
	/* One node, with a core for each member. */
	COLL_ON_NODE = 1 << 0,
	/* One node, with more members than cores. */
	COLL_ON_OVERSUBSCRIBED = 1 << 1,
	/* No two members share memory. */
	COLL_ON_NETWORK = 1 << 2,
	/* Several nodes, some with several members. */
	COLL_ON_CLUSTER = 1 << 3,
	/* Also, a cluster whose nodes hold consecutive ranks, so that a ring enters each once. */
	COLL_ON_PACKED = 1 << 4,
};

struct coll_row {
	unsigned int classes;
	struct coll_interval ranks, bytes;
	const struct coll_algo *algo;
};

/* Each collective's rows end with one that matches, and applies to, every call. */
extern const struct coll_row *const coll_table[COLL_KIND_COUNT];

/* Bytes are those of the vector or of one block: count times element_size. */
struct coll_rule {
	enum fi_coll_kind kind;
	struct coll_interval ranks, bytes;
	const struct coll_algo *algo;
};

#define COLL_RULE_SIZE 160
/* Writes the rule as a line of a rules file, with no newline. */
void coll_rule_format(const struct coll_rule *rule, char line[COLL_RULE_SIZE]);

struct coll_rule_line {
	struct coll_rule rule;
	unsigned int line;
};

/* A `mover` line. Ranks are those of the group, and bytes those of one message. */
struct coll_protocol_line {
	struct coll_interval ranks, bytes;
	enum coll_protocol protocol;
	unsigned int line;
};

struct coll_rules {
	struct coll_rule_line *lines;
	size_t count, room;
	struct coll_protocol_line *protocols;
	size_t protocol_count, protocol_room;
};

static inline enum coll_shape_class coll_class_of(const struct coll_shape *shape)
{
	if (shape->node_count == 1)
		return shape->oversubscribed ? COLL_ON_OVERSUBSCRIBED : COLL_ON_NODE;
	return shape->nodes ? COLL_ON_CLUSTER : COLL_ON_NETWORK;
}

/* Given choice->algo, sets the window, the depth and whether to split, and narrows the counts. */
void coll_choose_window(const struct coll_shape *shape, const struct coll_call *call,
			struct coll_choice *choice);

#endif
