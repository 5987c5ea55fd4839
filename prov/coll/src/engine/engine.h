/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The engine runs the collectives of one endpoint's teams over its links. A team is a group as
 * the engine sees it: ranks, and a peer for each. The domain's lock guards everything here,
 * except where a function says otherwise.
 */
#ifndef COLL_ENGINE_H
#define COLL_ENGINE_H

#include <stdatomic.h>

#include "algo/algo.h"
#include "base/clock.h"
#include "engine/fault.h"
#include "engine/reuse.h"
#include "engine/stores.h"
#include "link/link.h"
#include "reduce/reduce.h"

#define COLL_MAX_OUTSTANDING 1024
#define COLL_RECIPE_BITS 8
#define COLL_STASH_BUCKETS 64

enum coll_link_kind {
	COLL_LINK_LOCAL,
	COLL_LINK_REMOTE,
	COLL_LINK_KINDS,
};

struct coll_engine;
struct coll_letter;
struct coll_op;
struct coll_run;
struct coll_script;
struct coll_step;
struct coll_trace;

struct coll_member {
	struct coll_peer *peer;
	uint32_t handle;
	/* A collective that it is known to have started. */
	uint32_t reached;
	/* Credit spent lately, and the collective by which all earlier spending was done. */
	uint32_t spent, spent_before;
	bool failed, answered;
};

struct coll_team_stats {
	uint64_t calls, bytes, cycles;
	uint64_t algo_calls[COLL_MAX_ALGOS];
};

enum coll_team_state {
	COLL_TEAM_READY,
	COLL_TEAM_JOINING,
	/* A member has failed at collective `fault_seq`, which this one has not reached. */
	COLL_TEAM_DOOMED,
	/* Broken, with transfers still to withdraw and members to tell. */
	COLL_TEAM_BREAKING,
	COLL_TEAM_BROKEN,
};

struct coll_team {
	struct coll_engine *engine;
	struct coll_member *members;
	struct coll_shape shape;
	uint32_t handle;
	enum coll_team_state state;
	/* The running collective's place in the order, or the next one's. */
	uint32_t seq;
	/* A collective that every member has started. */
	uint32_t settled;
	uint32_t credit;
	uint32_t timeout_ms;
	/* Changes with anything that changes the choice of algorithms. */
	uint64_t recipe_key;
	bool remote;
	_Atomic bool abort_requested;
	/* Its collective is being posted; and a copy has been put off until that is over. */
	bool posting, copy_waits;

	/* The running collective, the ones behind it, and how many there are in all. */
	struct coll_op *op;
	struct coll_list queue;
	uint32_t outstanding;
	/* Its windows from `oldest` up to `next_window` have started; finished ones are NULL. */
	struct coll_run *runs[COLL_MAX_DEPTH];
	uint64_t oldest, next_window;
	/* Entries of the engine's lists. */
	struct coll_list busy, runnable;

	/* Messages for later collectives, and for later windows or before the join is done. */
	uint32_t stashed;
	struct coll_letter *early;
	struct coll_letter *stash[COLL_STASH_BUCKETS];

	/* `moves` counts progress; the rest is how long there has been none. */
	uint32_t moves, moves_seen;
	uint64_t moved_ms, probed_ms;
	bool inspected, warned;

	struct coll_fault fault;
	uint32_t fault_seq;
	bool found_here, told;
	/* Transfers whose buffers the links have yet to give back. */
	uint32_t held;

	const struct coll_algo *forced[COLL_KIND_COUNT];
	struct coll_team_stats stats[COLL_KIND_COUNT];
};

/* The arguments that members must agree on, but for the count. */
struct coll_what {
	uint64_t kind : 8, datatype : 16, op : 16, root : 24;
};

/* What is learnt about calls of one collective and size. It outlasts their recipes. */
struct coll_habit {
	struct coll_reuse reuse;
	struct coll_stores stores;
};

/* All that follows from a call's arguments and its team, worked out once. Reference counted. */
struct coll_recipe {
	size_t count;
	struct coll_what what;
	uint64_t team_key;
	uint32_t refs;

	uint64_t signature;
	/* Of the vector or a block; of this member's buffers; and buf - result when in place. */
	size_t bytes, input_bytes, result_bytes;
	uintptr_t in_place_delta;
	bool may_be_in_place;

	/* In bytes. A vector is cut into blocks: those of a full window, and those of the last. */
	size_t window, block, last_block;
	uint64_t windows;
	bool vector, varies, pairwise, synchronises;
	/* Whether the buffers take more than a fair share of the cache; and than all of it. */
	bool strains_cache, outgrows_cache;
	/* Whether pieces of a message hold whole elements, and if so the log of their size. */
	bool streams;
	uint8_t element_shift;
	uint16_t trade;
	/* Out of place, and in place. A script is a plan as the express lane runs it, if it can. */
	struct coll_plan *plans[2];
	struct coll_script *scripts[2];
	struct coll_reduction reduction;
	struct coll_call call;
	struct coll_choice choice;

	/* The caller's data, if there is enough for its reuse to matter. */
	size_t watched_bytes;
	uint8_t watched_buffer;
	struct coll_habit *habit;
};

/* A block of a collective whose blocks vary, in bytes. */
struct coll_span {
	size_t offset, len;
};

/* Each array has a span for every rank, or else only one. */
struct coll_spans {
	size_t size; /* of this allocation, from the engine's pool */
	struct coll_span *of[COLL_SCRATCH];
	bool per_rank[COLL_SCRATCH];
	struct coll_span spans[];
};

struct coll_op {
	struct coll_list entry;
	struct coll_recipe *recipe;
	const struct coll_plan *plan;
	/* NULL once the express lane is out of the question; and the step that it waits at. */
	struct coll_script *script;
	struct coll_step *step;
	uintptr_t buffers[COLL_SCRATCH + 1];
	struct coll_spans *spans;
	uint64_t signature, windows;
	size_t bytes;
	uint64_t started;
	uint32_t timeout_ms;
	/* How many calls its duration stands for. */
	uint16_t time_weight;

	/* The poster's. */
	bool wants_completion;
	void *context;
};

struct coll_user_op {
	fi_coll_user_fn fn; /* NULL if the slot is free */
	void *context;
	size_t element_size;
	bool commutative;
};

struct coll_engine {
	struct coll_link_user user;
	/* The engine closes the links that it is given. */
	struct coll_link *links[COLL_LINK_KINDS];
	/* A collective has ended; fault is NULL if it went well. It must not call the engine. */
	void (*complete)(struct coll_engine *engine, const struct coll_op *op,
			 const struct coll_fault *fault);
	/* Probes the members that are still joining the team, and so cannot answer over a link. */
	void (*probe_joiners)(struct coll_team *team);

	/* By the low bits of their handles, which are never used twice. */
	struct coll_team **teams;
	uint32_t team_mask, team_count, last_handle;
	/* Teams with collectives pending, teams to run, and how many busy ones are remote. */
	struct coll_list busy, runnable;
	uint32_t remote_busy;
	/* The one team that waits in the express lane. */
	struct coll_team *express;
	uint32_t completions, polls;
	uint64_t tick_ms, watch_ms;
	/* When the team that has waited least began to wait. */
	uint64_t last_move_ms;
	uint64_t last_content, last_recipe_key;
	_Atomic bool abort_requested;
	bool crowded;

	struct coll_trace *trace;
	const struct coll_rules *rules;
	uint32_t stall_ms;
	size_t cache_size; /* 0 keeps every result in the cache */
	struct coll_epoch epoch;
	struct coll_plan_cache *plans;
	struct coll_user_op *user_ops;
	size_t user_op_count;
	/* Runs whose memory a lower provider may still use, kept until the links are closed. */
	struct coll_run *orphans;

	struct coll_pool pool;
	struct coll_recipe *recipes[1 << COLL_RECIPE_BITS];
	/* As another member, and as the root. */
	struct coll_habit habits[COLL_TRADES / COLL_ORIGINS][2];
};

/* engine.c. The caller zeroes the engine first, and then sets `complete`, `rules` and the like. */
int coll_engine_init(struct coll_engine *engine);
/* Closes the links. Every team has been closed. */
void coll_engine_cleanup(struct coll_engine *engine);
/* Returns whether anything happened. It stops at the first collective that ends. */
bool coll_engine_progress(struct coll_engine *engine);
/* Looks at every link and every deadline, whether or not that is due. */
bool coll_engine_sweep(struct coll_engine *engine);
/* Prepares the links for a sleep, and returns its longest safe length in ms, or -1. */
int coll_engine_arm(struct coll_engine *engine);
bool coll_engine_has_unsent(const struct coll_engine *engine);

static inline bool coll_engine_busy(const struct coll_engine *engine)
{
	return !coll_list_empty(&engine->busy);
}

static inline struct coll_team *coll_engine_team(const struct coll_engine *engine, uint32_t handle)
{
	struct coll_team *team = engine->teams[handle & engine->team_mask];

	return coll_likely(team && team->handle == handle) ? team : NULL;
}

/* team.c. A new team keeps what arrives until the caller has set its members and started it. */
int coll_team_open(struct coll_team *team, struct coll_engine *engine, uint32_t size,
		   uint32_t rank);
/* Gives a team that has not started a new handle and size. If it fails, nothing has changed. */
int coll_team_reopen(struct coll_team *team, uint32_t size, uint32_t rank);
int coll_team_start(struct coll_team *team, const uint32_t *node_of, bool crowded,
		    bool reproducible);
/* Cancels what is pending. -FI_EBUSY if a link keeps a buffer, which `force` overrides. */
int coll_team_close(struct coll_team *team, bool force);
void coll_team_force(struct coll_team *team, enum fi_coll_kind kind, const struct coll_algo *algo);

/* failure.c. Breaking takes effect when the engine next runs the team. */
void coll_team_break(struct coll_team *team, const struct coll_fault *fault, bool found_here);
/*
 * After a probe: returns false while members may yet answer. If any has not, it is marked as
 * failed, and the fault, which names the members awaited, is replaced by one that blames it.
 */
bool coll_team_judge(struct coll_team *team, uint64_t waited_ms, struct coll_fault *fault);
/* Needs no lock. */
void coll_team_request_abort(struct coll_team *team);

/* user_op.c */
int coll_user_op_create(struct coll_engine *engine, const struct coll_user_op *user_op,
			enum fi_op *op);
int coll_user_op_free(struct coll_engine *engine, enum fi_op op);

/* recipe.c. Errors are logged. A recipe is the cache's until coll_op_create takes a reference. */
int coll_recipe_make(struct coll_team *team, struct coll_what what, size_t count,
		     struct coll_recipe **recipe);
int coll_recipe_plan(struct coll_team *team, struct coll_recipe *recipe, bool in_place);
/* For an element of this collective; op is ignored by those that do not reduce. */
int coll_element_size(const struct coll_engine *engine, struct coll_what what, size_t *size);

static COLL_HOT uint64_t coll_what_bits(struct coll_what what)
{
	uint64_t bits;

	memcpy(&bits, &what, sizeof(bits));
	return bits;
}

static COLL_HOT struct coll_recipe **coll_recipe_slot(struct coll_team *team, struct coll_what what,
						      size_t count)
{
	uint64_t mixed = (coll_what_bits(what) + count * 0x2545f491 + team->recipe_key);

	return &team->engine->recipes[mixed * 0x9e3779b97f4a7c15ULL >> (64 - COLL_RECIPE_BITS)];
}

static COLL_HOT struct coll_recipe *coll_recipe_find(struct coll_team *team, struct coll_what what,
						     size_t count)
{
	struct coll_recipe *recipe = *coll_recipe_slot(team, what, count);

	return coll_likely(recipe && recipe->count == count &&
			   coll_what_bits(recipe->what) == coll_what_bits(what) &&
			   recipe->team_key == team->recipe_key)
		       ? recipe
		       : NULL;
}

/* The recipe has its plan. The caller may then adjust the op, and must post it. */
static COLL_HOT struct coll_op *coll_op_create(struct coll_team *team, struct coll_recipe *recipe,
					       bool in_place, const void *input, void *result)
{
	struct coll_op *op = coll_pool_get(&team->engine->pool, sizeof(*op));

	if (coll_unlikely(!op))
		return NULL;
	recipe->refs++;
	op->recipe = recipe;
	op->plan = recipe->plans[in_place];
	op->script = recipe->scripts[in_place];
	op->time_weight = 0;
	op->buffers[COLL_INPUT] = (uintptr_t) input;
	op->buffers[COLL_RESULT] = (uintptr_t) result;
	op->spans = NULL;
	op->signature = recipe->signature;
	op->windows = recipe->windows;
	op->bytes = recipe->bytes;
	op->timeout_ms = team->timeout_ms;
	return op;
}

enum coll_express_state {
	COLL_EXPRESS_DONE,
	COLL_EXPRESS_WAITING,
	/* It needs coll_engine_progress. */
	COLL_EXPRESS_BLOCKED,
};

/* express.c. Goes on with engine->express. */
enum coll_express_state coll_express_poll(struct coll_team *team);

/* Whether the engine has nothing to do but poll the express lane. */
static COLL_HOT bool coll_engine_only_express(const struct coll_engine *engine)
{
	return engine->express && engine->busy.next == engine->busy.prev;
}

/* spans.c. Room for the blocks of a collective whose blocks vary; the spans start empty. */
struct coll_spans *coll_spans_create(struct coll_team *team, bool inputs, bool results);
/* The op takes the spans. */
void coll_op_set_spans(struct coll_team *team, struct coll_op *op, struct coll_spans *spans);

/* run.c. The team has fewer than COLL_MAX_OUTSTANDING. The op may complete within the call. */
void coll_team_post(struct coll_team *team, struct coll_op *op);

#endif
