/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A schedule is a plan made ready to run: all that a call's arguments decide, for every count at
 * which the choice of algorithm is the same, whatever the buffers and the user's function.
 */
#ifndef COLL_SCHEDULE_H
#define COLL_SCHEDULE_H

#include "algo/algo.h"
#include "base/pool.h"
#include "engine/user_op.h"

#define COLL_SCHEDULE_BITS 8

/* All that a group's choice of algorithms rests on, beside the rules. */
struct coll_chooser {
	struct coll_shape shape;
	/* Equal in two of the engine's choosers only if the rest is. */
	uint64_t key;
	const struct coll_algo *forced[COLL_KIND_COUNT];
};

/* Reference counted. */
struct coll_schedule {
	struct coll_schedule *next;
	uint64_t chooser_key, call_key;
	size_t min_count, max_count;
	/* That any buffer can hold. */
	size_t max_elements;
	uint32_t refs;
	uint32_t signature;

	/*
	 * How many blocks this member's buffers have; and where buf is, in blocks, when in place.
	 */
	uint32_t input_blocks, result_blocks;
	int32_t in_place_block;
	bool may_be_in_place, vector;
	/* It only reads COLL_RESULT, as the root of a broadcast does. */
	bool sends_result;
	/* Only the two members of a pair know the length of their block. */
	bool pairwise;
	/* Whether pieces of a message hold whole elements, and if so the log of their size. */
	bool whole_elements;
	uint8_t element_shift;
	bool is_deferred;
	/*
	 * Short floats are reduced as floats, in scratch, where they take 2^widening times the
	 * bytes. Tasks and `reduction` have those sizes, and all else the caller's.
	 */
	uint8_t widening;
	struct coll_conversion conversion;
	size_t element_size;
	/* Bytes of the vector, or of each block, in one window. */
	size_t window;
	/* Out of place, and in place; each is built when it is first needed. */
	struct coll_plan *plans[2];
	/* Of a user's operation, it has all but the function. */
	struct coll_reduction reduction;
	struct coll_call call;
	struct coll_choice choice;
};

/* An engine's cache of them. The owner zeroes it, and sets `pool` and `rules`. */
struct coll_schedules {
	struct coll_pool *pool;
	const struct coll_rules *rules;
	struct coll_user_ops user_ops;
	/* The front door runs those itself (deferred.h). */
	bool defers_user_ops;
	struct coll_plan_cache *plans;
	struct coll_choice_cache choices;
	uint64_t last_chooser_key;
	struct coll_schedule *chains[1 << COLL_SCHEDULE_BITS];
};

/* The arguments that members must agree on, but for the count. */
struct coll_what {
	enum fi_coll_kind kind;
	enum fi_datatype datatype;
	enum fi_op op;
	uint32_t root;
};

int coll_schedules_init(struct coll_schedules *cache);
void coll_schedules_cleanup(struct coll_schedules *cache);
/* After a change to the chooser. */
void coll_chooser_renew(struct coll_chooser *chooser, struct coll_schedules *cache);
/*
 * Once the shape is known. Flat groups of one shape that force nothing then share their schedules,
 * so that those that come and go neither make their own nor fill the cache.
 */
void coll_chooser_share(struct coll_chooser *chooser);

/* Errors are logged. The reference is the cache's. */
int coll_schedule_make(struct coll_schedules *cache, const struct coll_chooser *chooser,
		       const struct coll_what *what, size_t count, struct coll_schedule **schedule);
int coll_schedule_plan(struct coll_schedules *cache, const struct coll_chooser *chooser,
		       struct coll_schedule *schedule, bool in_place);
void coll_schedule_free(struct coll_schedules *cache, struct coll_schedule *schedule);
/* Of a collective's elements, with any but a user's operation. */
int coll_element_size(const struct coll_what *what, size_t *size);

/*
 * The datatype and the operation are below 2^16. Members number their own operations as they
 * please, so those count by their element and whether they commute.
 */
static COLL_HOT uint64_t coll_call_key(const struct coll_what *what,
				       const struct coll_user_op *user_op)
{
	uint64_t operation = coll_unlikely(user_op) ? 1ULL << 32 | user_op->element_size << 1 |
							      user_op->commutative
						    : (uint64_t) what->datatype << 16 | what->op;

	return operation << 28 | (uint64_t) what->root << 4 | what->kind;
}

/* The reverse. The user's operation gets no function, and an element only if there was one. */
static inline struct coll_what coll_call_key_read(uint64_t key, struct coll_user_op *user_op)
{
	uint32_t operation = (uint32_t) (key >> 28);

	*user_op = (struct coll_user_op){ .element_size = key >> 60 ? operation >> 1 : 0,
					  .commutative = operation & 1 };
	return (struct coll_what){ key & 15, operation >> 16, operation & UINT16_MAX,
				   key >> 4 & 0xffffff };
}

static COLL_HOT struct coll_schedule **coll_schedule_chain(struct coll_schedules *cache,
							   uint64_t chooser_key, uint64_t call_key)
{
	return &cache->chains[(chooser_key + call_key) * 0x9e3779b97f4a7c15ULL >>
			      (64 - COLL_SCHEDULE_BITS)];
}

static COLL_HOT bool coll_schedule_suits(const struct coll_schedule *schedule,
					 const struct coll_chooser *chooser, uint64_t call_key,
					 size_t count)
{
	return schedule->call_key == call_key && schedule->chooser_key == chooser->key &&
	       count >= schedule->min_count && count <= schedule->max_count;
}

static COLL_HOT struct coll_schedule *coll_schedule_find(struct coll_schedules *cache,
							 const struct coll_chooser *chooser,
							 uint64_t call_key, size_t count)
{
	struct coll_schedule *schedule = *coll_schedule_chain(cache, chooser->key, call_key);

	while (schedule && !coll_schedule_suits(schedule, chooser, call_key, count))
		schedule = schedule->next;
	return schedule;
}

static COLL_HOT void coll_schedule_release(struct coll_schedules *cache,
					   struct coll_schedule *schedule)
{
	if (coll_unlikely(!--schedule->refs))
		coll_schedule_free(cache, schedule);
}

#endif
