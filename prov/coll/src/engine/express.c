/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The express lane, for small collectives within a node, where keeping a DAG's state would cost
 * more than moving the data. The plan's items, with their addresses and headers worked out
 * beforehand, run in program order, and a receive looks only at the ring that it waits on. At
 * anything else (a full ring, another message, a stall) the DAG takes over where this left off.
 */
#include "engine/op.h"

#define MAX_STEPS 128
#define MAX_SCRATCH (16 * COLL_KIB)
/* Two readings of the clock would be a quarter of the work, so most calls stand for others. */
#define ALWAYS_TIMED 256
#define TIME_SAMPLING_BITS 4

struct coll_place {
	uint32_t buffer, offset;
};

struct coll_step {
	struct coll_hdr hdr;
	struct coll_member *member;
	struct coll_peer *peer;
	coll_kernel_fn kernel;
	struct coll_place dst, src, right;
	uint32_t len, count;
	uint8_t kind;
	bool message_left;
};

struct coll_script {
	size_t size, scratch_size;
	struct coll_step *end;
	struct coll_step steps[];
};

static struct coll_place place_of(const struct coll_grid *grid, const struct coll_plan *plan,
				  const struct coll_range *range)
{
	return (struct coll_place){ MIN(range->buffer, COLL_SCRATCH),
				    coll_range_offset(grid, plan, range) };
}

/* Returns false if the item needs more than the lane offers. */
static bool write_step(struct coll_step *step, struct coll_team *team,
		       const struct coll_recipe *recipe, const struct coll_plan *plan,
		       const struct coll_item *item)
{
	struct coll_grid grid = coll_grid_of(recipe, 0, true);
	bool send = item->kind == COLL_SEND;
	size_t len = coll_range_len(&grid, send ? &item->src : &item->dst);

	*step = (struct coll_step){
		.kernel = len ? coll_item_kernel(item, &recipe->reduction) : NULL,
		.dst = place_of(&grid, plan, &item->dst),
		.src = place_of(&grid, plan, &item->src),
		.right = place_of(&grid, plan,
				  item->kind == COLL_REDUCE ? &item->right : &item->src),
		.len = len,
		.count = len / recipe->reduction.element_size,
		.kind = item->kind,
		.message_left = item->flags & COLL_MESSAGE_LEFT,
	};
	if (!coll_item_is_message(item))
		return true;
	step->member = &team->members[item->peer];
	step->peer = step->member->peer;
	step->hdr = (struct coll_hdr){
		.handle = send ? step->member->handle : team->handle,
		.from = coll_hdr_from(COLL_MSG_DATA, send ? team->shape.rank : item->peer),
		.label = coll_hdr_label(0, item->ordinal),
		.signature = recipe->signature,
	};
	return step->peer->link->ops->take && len <= step->peer->link->put_max;
}

struct coll_script *coll_script_create(struct coll_team *team, const struct coll_recipe *recipe,
				       const struct coll_plan *plan)
{
	size_t size = sizeof(struct coll_script) + plan->item_count * sizeof(struct coll_step);
	struct coll_grid grid = coll_grid_of(recipe, 0, true);
	struct coll_script *script;

	if (team->remote || team->engine->trace || recipe->varies || recipe->windows > 1 ||
	    plan->item_count > MAX_STEPS || coll_scratch_size(&grid, plan) > MAX_SCRATCH ||
	    recipe->bytes > UINT32_MAX / team->shape.size)
		return NULL;
	script = coll_pool_get(&team->engine->pool, size);
	if (!script)
		return NULL;
	script->size = size;
	script->scratch_size = coll_scratch_size(&grid, plan);
	script->end = script->steps + plan->item_count;
	for (uint32_t i = 0; i < plan->item_count; i++) {
		if (!write_step(&script->steps[i], team, recipe, plan, &plan->items[i])) {
			coll_script_free(team->engine, script);
			return NULL;
		}
	}
	return script;
}

void coll_script_free(struct coll_engine *engine, struct coll_script *script)
{
	if (script)
		coll_pool_put(&engine->pool, script, script->size);
}

static COLL_HOT char *at(const struct coll_op *op, struct coll_place place)
{
	return (char *) (op->buffers[place.buffer] + place.offset);
}

static COLL_HOT void release_scratch(struct coll_team *team, struct coll_op *op)
{
	if (coll_unlikely(op->script->scratch_size))
		coll_pool_put(&team->engine->pool, (void *) op->buffers[COLL_SCRATCH],
			      op->script->scratch_size);
}

void coll_express_leave(struct coll_team *team)
{
	struct coll_op *op = team->op;

	team->engine->express = NULL;
	if (!coll_team_is_broken(team))
		coll_team_resume(team, op->step - op->script->steps,
				 (void *) op->buffers[COLL_SCRATCH], op->script->scratch_size);
	release_scratch(team, op);
	op->script = NULL;
	coll_team_schedule(team);
}

static COLL_HOT void put_result(const struct coll_op *op, const struct coll_step *step,
				const void *data)
{
	const void *own = at(op, step->src);

	if (step->kernel)
		step->kernel(at(op, step->dst), step->message_left ? data : own,
			     step->message_left ? own : data, step->count, &op->recipe->reduction);
	else if (at(op, step->dst) != data)
		coll_copy(at(op, step->dst), data, step->len);
}

/* Runs steps until one must wait. The team is in the lane, or about to be. */
static COLL_HOT enum coll_express_state advance(struct coll_team *team, struct coll_op *op,
						struct coll_step *step)
{
	for (struct coll_step *end = op->script->end; step != end; step++) {
		const void *data;

		if (step->kind > COLL_RECV_REDUCE) {
			put_result(op, step, at(op, step->right));
			continue;
		}
		step->hdr.seq = team->seq;
		if (step->kind == COLL_SEND) {
			if (coll_likely(coll_take_credit(team, step->member, step->len) &&
					step->peer->link->ops->put(step->peer, &step->hdr,
								   at(op, step->src), step->len,
								   UINT32_MAX)))
				continue;
			op->step = step;
			coll_express_leave(team);
			return COLL_EXPRESS_BLOCKED;
		}
		data = step->peer->link->ops->take(step->peer, &step->hdr, step->len);
		if ((uintptr_t) data <= (uintptr_t) COLL_OTHER_MESSAGE) {
			op->step = step;
			return data ? COLL_EXPRESS_BLOCKED : COLL_EXPRESS_WAITING;
		}
		step->member->reached = team->seq;
		team->moves++;
		put_result(op, step, data);
	}
	release_scratch(team, op);
	team->engine->express = NULL;
	coll_op_end(team, op, NULL);
	return COLL_EXPRESS_DONE;
}

static COLL_HOT void start_clock(struct coll_team *team, struct coll_op *op)
{
	op->time_weight = 0;
	if (coll_unlikely(team->stats[op->recipe->what.kind].calls < ALWAYS_TIMED))
		op->time_weight = 1;
	else if (coll_unlikely(!(team->seq * 0x9e3779b9U >> (32 - TIME_SAMPLING_BITS))))
		op->time_weight = 1 << TIME_SAMPLING_BITS;
	if (op->time_weight)
		op->started = coll_cycles();
}

bool coll_express_start(struct coll_team *team, struct coll_op *op)
{
	struct coll_engine *engine = team->engine;

	if (coll_unlikely(op->script->scratch_size)) {
		op->buffers[COLL_SCRATCH] =
			(uintptr_t) coll_pool_get(&engine->pool, op->script->scratch_size);
		if (!op->buffers[COLL_SCRATCH]) {
			op->script = NULL;
			return true;
		}
	}
	start_clock(team, op);
	engine->express = team;
	advance(team, op, op->script->steps);
	return !engine->express;
}

enum coll_express_state coll_express_poll(struct coll_team *team)
{
	enum coll_express_state state = advance(team, team->op, team->op->step);

	if (coll_unlikely(state == COLL_EXPRESS_DONE && team->op))
		coll_team_run(team);
	return state;
}
