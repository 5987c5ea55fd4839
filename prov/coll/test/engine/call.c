/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Posts a member's share of a collective, and checks it against a serial reference. Every block
 * has a sender and a receiver, and its words are a function of those two and the seed.
 */
#include "sim.h"

#define UNTOUCHED 0xa5

/* Which sides have a block for each rank, and what else the reference needs to know. */
static const struct form {
	bool wide[COLL_SCRATCH], rooted, reduces, varies;
} forms[COLL_KIND_COUNT] = {
	[FI_COLL_BROADCAST] = { .rooted = true },
	[FI_COLL_ALLTOALL] = { .wide = { true, true } },
	[FI_COLL_ALLREDUCE] = { .reduces = true },
	[FI_COLL_ALLGATHER] = { .wide = { false, true } },
	[FI_COLL_REDUCE_SCATTER] = { .wide = { true, false }, .reduces = true },
	[FI_COLL_REDUCE] = { .rooted = true, .reduces = true },
	[FI_COLL_SCATTER] = { .wide = { true, false }, .rooted = true },
	[FI_COLL_GATHER] = { .wide = { false, true }, .rooted = true },
	[FI_COLL_ALLGATHERV] = { .wide = { false, true }, .varies = true },
	[FI_COLL_GATHERV] = { .wide = { false, true }, .rooted = true, .varies = true },
	[FI_COLL_SCATTERV] = { .wide = { true, false }, .rooted = true, .varies = true },
	[FI_COLL_ALLTOALLV] = { .wide = { true, true }, .varies = true },
	[FI_COLL_REDUCE_SCATTERV] = { .wide = { true, false }, .reduces = true, .varies = true },
	[FI_COLL_SCAN] = { .reduces = true },
	[FI_COLL_EXSCAN] = { .reduces = true },
};

/* One member's share. Both of its buffers lie in `memory`, which must end up as `expected`. */
struct share {
	struct sim_group *group;
	struct sim_call call;
	const struct form *form;
	uint32_t place, rank, size;
	size_t element_size;
	bool in_place;
	/* For each side: its blocks, of which there may be none, and where it starts. */
	struct coll_span *spans[COLL_SCRATCH];
	uint32_t span_count[COLL_SCRATCH];
	size_t start[COLL_SCRATCH];
	char *memory, *expected;
	size_t bytes;
};

static uint32_t mix(uint32_t seed, uint32_t value)
{
	uint64_t product = (seed + (uint64_t) value * 0x9e3779b1) * 0xbf58476d1ce4e5b9ULL;

	return (uint32_t) (product >> 32) ^ (uint32_t) product;
}

/* An element is the map x -> ax + b, and a sum. */
void sim_compose(const void *in, void *inout, size_t count, void *context)
{
	const uint32_t *left = in;
	uint32_t *right = inout;

	for (; count--; left += 3, right += 3) {
		right[1] = left[0] * right[1] + left[1];
		right[0] *= left[0];
		right[2] += left[2];
	}
}

static size_t block_bytes(const struct share *share, uint32_t from, uint32_t to)
{
	const struct form *form = share->form;
	uint32_t pick = mix(mix(share->call.seed, form->wide[COLL_RESULT] ? from + 1 : 0),
			    form->wide[COLL_INPUT] ? to + 1 : 0);

	if (!form->varies)
		return share->call.count * share->element_size;
	return (pick % 4 ? pick / 4 % (share->call.count + 1) : 0) * share->element_size;
}

/* Words are odd, so that a product of maps loses nothing. */
static void write_block(const struct share *share, uint32_t from, uint32_t to, void *block)
{
	uint32_t seed = mix(mix(share->call.seed, from), share->form->wide[COLL_INPUT] ? to : 0);
	uint32_t stride = mix(seed, 1) << 2 | 2;
	size_t words = block_bytes(share, from, to) / sizeof(uint32_t);

	for (size_t i = 0; i < words; i++)
		((uint32_t *) block)[i] = (seed | 1) + (uint32_t) i * stride;
}

static void combine(enum sim_operation operation, const uint32_t *left, uint32_t *right,
		    size_t count)
{
	if (operation == SIM_ORDERED) {
		sim_compose(left, right, count, NULL);
		return;
	}
	for (size_t i = 0; i < count; i++)
		right[i] = operation == SIM_SUM ? left[i] + right[i] : MAX(left[i], right[i]);
}

/* Reduces the blocks that the first `inputs` ranks have for this member, in rank order. */
static void write_reduction(const struct share *share, uint32_t inputs, uint32_t *result,
			    size_t bytes)
{
	uint32_t *block = sim_alloc(bytes);

	write_block(share, inputs - 1, share->rank, result);
	for (uint32_t from = inputs - 1; from--;) {
		write_block(share, from, share->rank, block);
		combine(share->call.operation, block, result, bytes / share->element_size);
	}
	free(block);
}

static void write_result(const struct share *share, uint32_t index)
{
	const struct coll_span *span = &share->spans[COLL_RESULT][index];
	void *block = share->expected + share->start[COLL_RESULT] + span->offset;
	enum fi_coll_kind kind = share->call.kind;

	if (kind == FI_COLL_SCAN || kind == FI_COLL_EXSCAN)
		write_reduction(share, share->rank + (kind == FI_COLL_SCAN), block, span->len);
	else if (share->form->reduces)
		write_reduction(share, share->size, block, span->len);
	else
		write_block(share, share->form->wide[COLL_RESULT] ? index : share->call.root,
			    share->rank, block);
}

static uint32_t count_blocks(const struct share *share, enum coll_buffer side)
{
	enum fi_coll_kind kind = share->call.kind;
	bool wide = share->form->wide[side];

	if (kind == FI_COLL_BARRIER || (kind == FI_COLL_BROADCAST && side == COLL_INPUT) ||
	    (kind == FI_COLL_EXSCAN && side == COLL_RESULT && !share->rank))
		return 0;
	if (share->form->rooted && share->rank != share->call.root &&
	    (wide || (kind == FI_COLL_REDUCE && side == COLL_RESULT)))
		return 0;
	return wide ? share->size : 1;
}

/* Returns the side's length. Where the caller gives offsets, blocks have gaps between them. */
static size_t lay_out_side(struct share *share, enum coll_buffer side)
{
	bool wide = share->form->wide[side], gaps = share->form->varies && !share->form->reduces;
	uint32_t count = share->span_count[side] = count_blocks(share, side);
	size_t end = 0;

	share->spans[side] = sim_alloc(count * sizeof(struct coll_span));
	for (uint32_t i = 0; i < count; i++) {
		size_t offset = end + (wide && gaps ? share->element_size : 0);
		size_t len = side == COLL_INPUT ? block_bytes(share, share->rank, i)
						: block_bytes(share, i, share->rank);

		share->spans[side][i] = (struct coll_span){ offset, len };
		end = offset + len;
	}
	return end;
}

static void lay_out(struct share *share)
{
	const bool *wide = share->form->wide;
	size_t input = lay_out_side(share, COLL_INPUT), result = lay_out_side(share, COLL_RESULT);

	share->in_place = share->call.in_place >> share->rank % 32 & 1 && input && result &&
			  !(wide[COLL_INPUT] && wide[COLL_RESULT]);
	share->bytes = share->in_place ? MAX(input, result) : input + result;
	if (!share->in_place)
		share->start[COLL_RESULT] = input;
	else if (wide[COLL_INPUT])
		share->start[COLL_RESULT] = share->spans[COLL_INPUT][share->rank].offset;
	else if (wide[COLL_RESULT])
		share->start[COLL_INPUT] = share->spans[COLL_RESULT][share->rank].offset;
}

static void fill(struct share *share)
{
	share->memory = memset(sim_alloc(share->bytes), UNTOUCHED, share->bytes);
	for (uint32_t to = 0; to < share->span_count[COLL_INPUT]; to++)
		write_block(share, share->rank, to,
			    share->memory + share->start[COLL_INPUT] +
				    share->spans[COLL_INPUT][to].offset);
	if (share->call.kind == FI_COLL_BROADCAST && share->rank == share->call.root)
		write_block(share, share->rank, 0, share->memory);
	share->expected = memcpy(sim_alloc(share->bytes), share->memory, share->bytes);
	for (uint32_t i = 0; i < share->span_count[COLL_RESULT]; i++)
		write_result(share, i);
}

/* The buffers are spoiled, so that a late read of them gives a wrong result. */
static void free_share(struct share *share)
{
	explicit_bzero(share->memory, share->bytes);
	free(share->memory);
	free(share->expected);
	free(share->spans[COLL_INPUT]);
	free(share->spans[COLL_RESULT]);
	free(share);
}

void sim_complete(struct coll_engine *engine, void *context, bool wants_completion,
		  const struct coll_error *error)
{
	const struct coll_fault *fault = error ? &error->fault : NULL;
	struct share *share = context;
	struct sim_group *group = share->group;

	sim_require(share->place == group->succeeded + group->failed, "a completion out of order");
	sim_require(fault || !group->failed, "a broken group has a success");
	sim_require(fault || sim.unchecked || !memcmp(share->memory, share->expected, share->bytes),
		    "rank %u of %u has a wrong result of collective %u: %s, count %zu, root %u, "
		    "operation %d%s",
		    share->rank, share->size, share->place, coll_kind_name(share->call.kind),
		    share->call.count, share->call.root, share->call.operation,
		    share->in_place ? ", in place" : "");
	if (fault && !group->failed++)
		group->fault = *fault;
	group->succeeded += !fault;
	sim.events++;
	free_share(share);
}

static char *buffer_of(const struct share *share, enum coll_buffer side)
{
	return share->span_count[side] ? share->memory + share->start[side] : NULL;
}

/* The arrays last only as long as the call. */
static int post_varying(const struct share *share, struct coll_desc *desc)
{
	size_t *arrays = sim_alloc(4 * sizeof(size_t) * share->size);
	struct coll_blocks sides[COLL_SCRATCH] = { 0 };
	int ret;

	for (size_t side = 0; side < COLL_SCRATCH; side++) {
		size_t *counts = arrays + 2 * side * share->size, *offsets = counts + share->size;

		for (uint32_t i = 0; i < share->span_count[side]; i++) {
			counts[i] = share->spans[side][i].len / share->element_size;
			offsets[i] = share->spans[side][i].offset / share->element_size;
		}
		if (!share->form->wide[side])
			desc->count = counts[0];
		else if (share->span_count[side])
			sides[side] = (struct coll_blocks){ counts,
							    share->form->reduces ? NULL : offsets };
	}
	ret = coll_post_varying(&share->group->base.group, desc, sides);
	free(arrays);
	return ret;
}

static int post(struct share *share)
{
	const uint32_t ops[] = { FI_SUM, FI_MAX, share->group->member->ordered_op };
	struct coll_desc desc = {
		.what = { .kind = share->call.kind,
			  .datatype = FI_UINT32,
			  .op = share->form->reduces ? ops[share->call.operation] : FI_NOOP,
			  .root = share->form->rooted ? share->call.root : 0 },
		.input = buffer_of(share, COLL_INPUT),
		.result = buffer_of(share, COLL_RESULT),
		.count = share->call.kind == FI_COLL_BARRIER ? 0 : share->call.count,
		.context = share,
	};

	return share->form->varies ? post_varying(share, &desc)
				   : coll_post(&share->group->base.group, &desc);
}

int sim_post(struct sim_group *group, const struct sim_call *call)
{
	const struct form *form = &forms[call->kind];
	struct share *share;
	int ret;

	if (group->base.group.outstanding == COLL_MAX_OUTSTANDING)
		return -FI_EAGAIN;
	share = sim_alloc(sizeof(*share));
	*share = (struct share){
		.group = group,
		.call = *call,
		.form = form,
		.place = group->posted++,
		.rank = coll_group_rank(&group->base.group),
		.size = coll_group_size(&group->base.group),
		.element_size = sizeof(uint32_t) *
				(form->reduces && call->operation == SIM_ORDERED ? 3 : 1),
	};
	lay_out(share);
	fill(share);
	sim.last_event_ns = sim.now_ns;
	ret = post(share);
	if (ret) {
		group->posted--;
		free_share(share);
	}
	return ret;
}

struct sim_call sim_random_call(uint32_t size, size_t max_count)
{
	struct sim_call call = { .kind = sim_random(COLL_KIND_COUNT) };

	call.count = sim_random(1 + (sim_random(2) ? max_count : MIN(size, max_count)));
	call.root = sim_random(size);
	call.seed = sim_random(UINT32_MAX);
	call.operation = sim_random(SIM_ORDERED + 1);
	call.in_place = sim_random(UINT32_MAX);
	return call;
}

void sim_post_all(struct sim_group **groups, const struct sim_call *call)
{
	uint32_t size = coll_group_size(&groups[0]->base.group), first = sim_random(size);

	for (uint32_t i = 0; i < size; i++) {
		sim_require(!sim_post(groups[(first + i) % size], call), "a call was refused");
		if (sim_random(size) < 4)
			sim_step();
	}
}

void sim_finish_well(struct sim_group **groups)
{
	char text[COLL_FAULT_TEXT];

	sim_finish();
	for (uint32_t rank = 0; rank < coll_group_size(&groups[0]->base.group); rank++) {
		if (!groups[rank]->failed)
			continue;
		coll_fault_text((struct coll_text[]){ coll_text_in(text, sizeof(text)) },
				&groups[rank]->fault);
		sim_fail("collective %u failed on rank %u: %s", groups[rank]->succeeded, rank,
			 text);
	}
}
