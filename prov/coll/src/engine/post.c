/* SPDX-License-Identifier: BSD-2-Clause */
/* From a call's descriptor to its schedule, and a request. */
#include "engine/post.h"

#include "algo/kinds.h"
#include "engine/engine.h"
#include "engine/executor.h"
#include "engine/spare.h"

/* A member that only posts, and never waits, still looks for faults this often. */
#define SWEEP_MS 100

static COLL_COLD int refuse(int err, const struct coll_desc *desc, const char *reason)
{
	return COLL_REFUSE(err, FI_LOG_EP_DATA, "%s: %s", coll_kind_name(desc->what.kind), reason);
}

static COLL_COLD int refuse_null(const struct coll_desc *desc)
{
	return refuse(FI_EINVAL, desc, "a buffer that this member needs is NULL");
}

static COLL_COLD int refuse_overlap(const struct coll_desc *desc)
{
	return refuse(FI_EINVAL, desc, "the buffers overlap, but are not in place");
}

/* Makes the kind's first spare one with the call's schedule and operation. */
static COLL_HOT int prepare(struct coll_group *group, const struct coll_desc *desc, size_t count)
{
	const struct coll_user_op *user_op =
		coll_user_op_find(&group->engine->schedules.user_ops, desc->what.op);
	struct coll_request **spare = &group->stats[desc->what.kind].spares;
	uint64_t call_key = coll_call_key(&desc->what, user_op);

	if (!*spare || !coll_schedule_suits((*spare)->schedule, &group->chooser, call_key, count)) {
		int ret = coll_spares_provide(group, &desc->what, call_key, count);

		if (coll_unlikely(ret))
			return ret;
	}
	if (coll_unlikely(user_op)) {
		coll_reduction_init_user(&(*spare)->user_reduction, user_op->fn, user_op->context,
					 user_op->element_size, user_op->commutative);
		(*spare)->user_reduction.stage = group->engine->schedules.user_ops.stage;
		(*spare)->reduction = &(*spare)->user_reduction;
	}
	return 0;
}

/*
 * This call may be the member's last. If it then exits with a notice unread, its socket resets the
 * connection, and libfabric 2's tcp drops what the peer has yet to read of this call.
 */
static void read_remote(struct coll_engine *engine)
{
	struct coll_transport *remote = engine->transports[COLL_TRANSPORT_REMOTE];

	remote->ops->poll(remote);
}

/* The spare has its length, signature, extents and weight. */
static COLL_HOT int submit(struct coll_group *group, const struct coll_desc *desc,
			   struct coll_request *request, bool in_place)
{
	const struct coll_schedule *schedule = request->schedule;
	struct coll_engine *engine = group->engine;
	bool has_work;

	if (coll_unlikely(!request->plan || request->plan != schedule->plans[in_place]) &&
	    coll_spare_set_plan(group, request, in_place))
		return -FI_ENOMEM;
	coll_spare_take(group, request);
	request->buffers[COLL_INPUT] = (uintptr_t) desc->input;
	request->buffers[COLL_RESULT] = (uintptr_t) desc->result;
	request->packers = desc->packers;
	request->windows = request->depth = 1;
	if (coll_unlikely(request->bytes > schedule->window)) {
		request->windows = howmany(request->bytes, schedule->window);
		request->depth = MIN(schedule->choice.depth, request->windows);
	}
	request->streams_result = request->weight > engine->protocol.stream_results_above;
	request->weight += request->memory;
	request->timeout_ms = group->timeout_ms;
	request->context = desc->context;
	request->wants_completion = desc->wants_completion;
	request->must_arrive = desc->must_arrive;
	has_work = coll_executor_submit(group, request);
	/* After the sends, which peers wait for; but before a call that only sends can succeed. */
	if (engine->outstanding <= 1 && coll_unlikely(coll_now_ms() - engine->sweep_ms >= SWEEP_MS))
		coll_engine_sweep(engine);
	else if (has_work && group->remote)
		read_remote(engine);
	if (has_work)
		coll_executor_run(group);
	coll_executor_run_all(engine);
	return 0;
}

int coll_post(struct coll_group *group, const struct coll_desc *desc)
{
	int ret = prepare(group, desc, desc->count);
	uintptr_t input = (uintptr_t) desc->input, result = (uintptr_t) desc->result;
	struct coll_request *request = group->stats[desc->what.kind].spares;
	size_t bytes, input_bytes, result_bytes;
	const struct coll_schedule *schedule;
	bool overlap;

	if (coll_unlikely(ret))
		return ret;
	schedule = request->schedule;
	bytes = desc->count * schedule->element_size;
	input_bytes = schedule->input_blocks * bytes;
	result_bytes = schedule->result_blocks * bytes;
	if (coll_unlikely(!input || !result) &&
	    ((!input && input_bytes) || (!result && result_bytes)))
		return refuse_null(desc);
	overlap = (input - result < result_bytes && input_bytes) ||
		  (result - input < input_bytes && result_bytes);
	if (overlap && coll_unlikely(input - result != (size_t) schedule->in_place_block * bytes ||
				     !schedule->may_be_in_place))
		return refuse_overlap(desc);
	request->bytes = bytes;
	request->weight = input_bytes + result_bytes;
	request->signature = schedule->signature + coll_sign(desc->count);
	request->reads = (struct coll_extent){ input, input + input_bytes };
	request->writes = (struct coll_extent){ result, result + result_bytes };
	if (schedule->sends_result) {
		request->reads = request->writes;
		request->writes.end = result;
	}
	return submit(group, desc, request, overlap);
}

int coll_post_hidden(struct coll_group *group, const struct coll_desc *desc,
		     coll_complete_fn complete)
{
	uintptr_t input = (uintptr_t) desc->input, result = (uintptr_t) desc->result;
	struct coll_request *request;
	int ret;

	coll_spares_unhide(group);
	ret = prepare(group, desc, desc->count);
	if (ret)
		return ret;
	request = group->stats[desc->what.kind].spares;
	coll_spare_hide(group, desc->what.kind, complete);
	request->bytes = desc->count * request->schedule->element_size;
	request->weight = request->bytes * coll_group_size(group);
	/* It must not match the caller's allgather of the same size. */
	request->signature = ~(request->schedule->signature + coll_sign(desc->count));
	request->reads = (struct coll_extent){ input, input + request->bytes };
	request->writes = (struct coll_extent){ result, result + request->weight };
	return submit(group, desc, request, false);
}

/* Sets one buffer's spans and extent, and adds it to the request's length and weight. */
static COLL_HOT int lay_out(const struct coll_desc *desc, struct coll_request *request,
			    enum coll_buffer buffer, struct coll_blocks blocks, size_t count)
{
	uintptr_t base = (uintptr_t) (buffer == COLL_INPUT ? desc->input : desc->result);
	size_t element_size = request->schedule->element_size,
	       most = request->schedule->max_elements;
	size_t start = SIZE_MAX, end = 0, longest = 0;
	struct coll_span *spans = request->spans[buffer];

	for (size_t i = 0; i < count; i++) {
		size_t len = blocks.counts[i],
		       offset = blocks.offsets && len ? blocks.offsets[i] : end;

		if (coll_unlikely(len > most || offset > most - len))
			return refuse(FI_EMSGSIZE, desc, "a block ends past any buffer");
		spans[i] = (struct coll_span){ offset * element_size, len * element_size };
		longest = MAX(longest, len);
		start = MIN(start, offset);
		end = MAX(end, offset + len);
	}
	start = MIN(start, end) * element_size;
	end *= element_size;
	request->bytes = MAX(request->bytes, longest * element_size);
	request->weight += MIN(end - start, longest * element_size * count);
	*(buffer == COLL_INPUT ? &request->reads : &request->writes) =
		(struct coll_extent){ base + start, base + end };
	return coll_unlikely(!base) && end ? refuse_null(desc) : 0;
}

/* Blocks may lie in one another's gaps, so only the member's own two are compared. */
static COLL_HOT int find_placement(const struct coll_desc *desc, const struct coll_request *request,
				   uint32_t rank, bool *in_place)
{
	const struct coll_schedule *schedule = request->schedule;
	const struct coll_span *in =
		&request->spans[COLL_INPUT][schedule->input_blocks > 1 ? rank : 0];
	const struct coll_span *out =
		&request->spans[COLL_RESULT][schedule->result_blocks > 1 ? rank : 0];
	uintptr_t input = (uintptr_t) desc->input + in->offset;
	uintptr_t result = (uintptr_t) desc->result + out->offset;

	if (!schedule->input_blocks || !schedule->result_blocks)
		return 0;
	*in_place = in->len && (input - result < out->len || result - input < in->len);
	if (in->len != out->len)
		return refuse(FI_EINVAL, desc, "the two counts of this member's own block differ");
	return *in_place && (input != result || !schedule->may_be_in_place) ? refuse_overlap(desc)
									    : 0;
}

static COLL_HOT int lay_out_both(const struct coll_group *group, const struct coll_desc *desc,
				 struct coll_request *request, const struct coll_blocks *sides)
{
	enum fi_coll_kind kind = desc->what.kind;
	bool wide_input = coll_kind_is(kind, COLL_KIND_WIDE_INPUT);
	const struct coll_schedule *schedule = request->schedule;
	struct coll_blocks own = { &desc->count, NULL };

	if (kind == FI_COLL_REDUCE_SCATTERV)
		own.counts = &sides[COLL_INPUT].counts[coll_group_rank(group)];
	request->bytes = request->weight = 0;
	return lay_out(desc, request, COLL_INPUT, wide_input ? sides[COLL_INPUT] : own,
		       schedule->input_blocks)
		       ?: lay_out(desc, request, COLL_RESULT,
				  coll_kind_is(kind, COLL_KIND_WIDE_RESULT) ? sides[COLL_RESULT]
									    : own,
				  schedule->result_blocks);
}

static COLL_HOT bool lacks_arrays(const struct coll_group *group, const struct coll_what *what,
				  const struct coll_blocks *sides)
{
	const struct coll_blocks *inputs = &sides[COLL_INPUT], *results = &sides[COLL_RESULT];

	if (coll_kind_is(what->kind, COLL_KIND_ROOTED) && what->root != coll_group_rank(group))
		return false;
	return (coll_kind_is(what->kind, COLL_KIND_WIDE_INPUT) &&
		(!inputs->counts || (!inputs->offsets && what->kind != FI_COLL_REDUCE_SCATTERV))) ||
	       (coll_kind_is(what->kind, COLL_KIND_WIDE_RESULT) &&
		(!results->counts || !results->offsets));
}

int coll_post_varying(struct coll_group *group, const struct coll_desc *desc,
		      const struct coll_blocks sides[COLL_SCRATCH])
{
	enum fi_coll_kind kind = desc->what.kind;
	const size_t *counts =
		sides[coll_kind_is(kind, COLL_KIND_WIDE_INPUT) ? COLL_INPUT : COLL_RESULT].counts;
	uint32_t size = coll_group_size(group), digest = 0;
	struct coll_request *request;
	bool in_place = false;
	size_t largest = 0;
	int ret;

	if (lacks_arrays(group, &desc->what, sides))
		return refuse(FI_EINVAL, desc, "an array of counts or offsets is NULL");
	/* Where every member knows all counts, the largest picks the algorithm. */
	for (uint32_t rank = 0; !coll_kind_is(kind, COLL_KIND_UNSIZED) && rank < size; rank++) {
		largest = MAX(largest, counts[rank]);
		digest = (digest ^ digest >> 15) * 0x2c1b3c6dU + coll_sign(counts[rank]);
	}
	ret = prepare(group, desc, largest);
	if (ret)
		return ret;
	request = group->stats[kind].spares;
	request->signature = request->schedule->signature + digest;
	ret = lay_out_both(group, desc, request, sides)
		      ?: find_placement(desc, request, coll_group_rank(group), &in_place);
	return ret ?: submit(group, desc, request, in_place);
}
