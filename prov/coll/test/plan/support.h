/* SPDX-License-Identifier: BSD-2-Clause */
/* What the tests of plans share: groups, calls, and a walk over every algorithm. */
#ifndef COLL_TEST_PLAN_SUPPORT_H
#define COLL_TEST_PLAN_SUPPORT_H

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "algo/algorithm.h"
#include "algo/check/check.h"

#define KIB ((size_t) 1024)
#define MIB (1024 * KIB)
#define ERROR_SIZE 1024
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum layout {
	ONE_NODE,
	OVERSUBSCRIBED_NODE,
	LONE_RANKS,
	/* The rest have several nodes, if the group is large enough. */
	NODES_OF_EIGHT,
	NODES_OF_1_2_3,
	ROUND_ROBIN,
	SHUFFLED,
	/* The rest have nodes that are divided: evenly; into unequal parts at random; and only one.
	 */
	THREE_LEVELS,
	SHUFFLED_LEVELS,
	ONE_DIVIDED_NODE,
	LAYOUT_COUNT,
};

struct algo_case {
	enum fi_coll_kind kind;
	const struct coll_algo *algo;
};

/* Steps through every algorithm of every collective, from a zeroed case. */
bool next_algo(struct algo_case *current);

/* Rank 0's shape. The caller cleans it up. */
struct coll_shape shape_of(uint32_t size, enum layout layout);
/* A commutative call on 4-byte elements, with root 0. */
struct coll_call call_of(enum fi_coll_kind kind, size_t bytes);
/* `forced` is an algorithm's name, or NULL for the table's choice. */
struct coll_choice choice_of(const struct coll_shape *shape, const struct coll_call *call,
			     const char *forced);
struct coll_plan *plan_of(const struct coll_shape *shape, const struct coll_call *call,
			  const char *forced);

/* The items, as in "send in0; recv_reduce out0 in0"; valid until the next call. */
const char *plan_text(const struct coll_plan *plan);

/* Loads rules from a temporary file, whose name is cut from the error. */
int load_rules(const char *text, size_t length, struct coll_rules **rules, char error[ERROR_SIZE]);
struct coll_rules *rules_of(const char *text);

#endif
