/* SPDX-License-Identifier: BSD-2-Clause */
/* What a choice is made from: the user's rules, a table, the cost model and the window policy. */
#ifndef COLL_SELECT_H
#define COLL_SELECT_H

#include "algo/algorithm.h"
#include "algo/interval.h"
#include "base/settings.h"
#include "base/text.h"

/* The groups that the cost model does not describe, and whose rows were measured. */
enum coll_shape_class {
	COLL_MODELLED,
	/* Two members on one node. */
	COLL_PAIR_ON_NODE = 1 << 0,
	COLL_PAIR_ON_NETWORK = 1 << 1,
	/* One node, with more members than cores, and more than two. */
	COLL_OVERSUBSCRIBED = 1 << 2,
};

struct coll_row {
	enum fi_coll_kind kind;
	unsigned int classes;
	struct coll_interval ranks, bytes;
	const struct coll_algo *algo;
};

/* It ends with a row that has no algorithm. */
extern const struct coll_row coll_table[];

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
	struct coll_calibration calibration;
	/* 0 if it is empty. */
	uint64_t calibration_hash;
};

static inline enum coll_shape_class coll_class_of(const struct coll_shape *shape)
{
	if (shape->size <= 2)
		return shape->node_count == 1 ? COLL_PAIR_ON_NODE : COLL_PAIR_ON_NETWORK;
	return shape->node_count == 1 && shape->oversubscribed ? COLL_OVERSUBSCRIBED
							       : COLL_MODELLED;
}

/* Narrows `same` to bytes that have the same answer. */
const struct coll_algo *coll_quickest(const struct coll_shape *shape,
				      const struct coll_rules *rules, const struct coll_call *call,
				      uint64_t bytes, struct coll_interval *same);
void coll_quickest_explain(const struct coll_shape *shape, const struct coll_rules *rules,
			   const struct coll_call *call, uint64_t bytes, struct coll_text *why);
/* Returns false unless the text is a value that the parameter may have. */
bool coll_rules_calibrate(struct coll_rules *rules, enum coll_parameter parameter,
			  const char *text);

/* Given choice->algo, sets the window, the depth and whether to split, and narrows the counts. */
void coll_choose_window(const struct coll_shape *shape, const struct coll_call *call,
			struct coll_choice *choice);

#endif
