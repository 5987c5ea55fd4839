/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Calls whose buffers lie anywhere in one array, so that they read, overwrite and rewrite those of
 * unfinished calls. The array must end as it would if the calls ran one after another.
 */
#include <criterion/criterion.h>

#include "algo/kinds.h"
#include "sim.h"

#define MAX_MEMBERS 5
#define MAX_COUNT 60
#define CALLS 24
/* Any call's two buffers fit the first. In the second, few calls meet. */
#define TIGHT_WORDS (2 * MAX_MEMBERS * MAX_COUNT)
#define ROOMY_WORDS (8 * TIGHT_WORDS)

TestSuite(chains, .timeout = 120);

/* One member's buffer. Offsets count from `start`, which is in its array. */
struct side {
	size_t start, len, counts[MAX_MEMBERS], offsets[MAX_MEMBERS];
};

struct step {
	struct coll_what what;
	size_t count;
	/* By member. */
	struct side sides[MAX_MEMBERS][COLL_SCRATCH];
};

static struct step steps[CALLS];
static uint32_t arrays[MAX_MEMBERS][ROOMY_WORDS], expected[MAX_MEMBERS][ROOMY_WORDS];
static uint32_t completed[MAX_MEMBERS];

static bool is_wide(const struct step *step, enum coll_buffer buffer)
{
	return coll_kind_is(step->what.kind,
			    buffer == COLL_INPUT ? COLL_KIND_WIDE_INPUT : COLL_KIND_WIDE_RESULT);
}

/* Whether the result of `to` depends on the input of `from`. */
static bool flows(const struct step *step, uint32_t from, uint32_t to)
{
	enum fi_coll_kind kind = step->what.kind;

	if (kind == FI_COLL_SCAN || kind == FI_COLL_EXSCAN)
		return from < to + (kind == FI_COLL_SCAN);
	if (!coll_kind_is(kind, COLL_KIND_ROOTED))
		return kind != FI_COLL_BARRIER;
	return step->what.root ==
	       (kind == FI_COLL_BROADCAST || is_wide(step, COLL_INPUT) ? from : to);
}

static size_t block_count(const struct step *step, uint32_t from, uint32_t to)
{
	if (!coll_kind_is(step->what.kind, COLL_KIND_RAGGED))
		return step->count;
	return (step->count + is_wide(step, COLL_RESULT) * from * 17 +
		is_wide(step, COLL_INPUT) * to * 29) %
	       MAX_COUNT;
}

/* Where the caller gives offsets, the blocks lie in reverse order. */
static void lay_out(struct step *step, uint32_t rank, enum coll_buffer buffer)
{
	enum fi_coll_kind kind = step->what.kind;
	bool reversed = coll_kind_is(kind, COLL_KIND_RAGGED) && kind != FI_COLL_REDUCE_SCATTERV;
	uint32_t blocks = is_wide(step, buffer) ? sim.config.size : 1;
	struct side *side = &step->sides[rank][buffer];

	for (uint32_t i = 0; i < blocks; i++) {
		uint32_t block = reversed ? blocks - 1 - i : i;

		side->counts[block] = buffer == COLL_INPUT ? block_count(step, rank, block)
							   : block_count(step, block, rank);
		side->offsets[block] = side->len;
		side->len += side->counts[block];
	}
}

static size_t block_at(const struct step *step, uint32_t rank, enum coll_buffer buffer,
		       uint32_t other)
{
	const struct side *side = &step->sides[rank][buffer];

	return side->start + side->offsets[is_wide(step, buffer) ? other : 0];
}

static void place(struct step *step, uint32_t rank, size_t words)
{
	struct side *sides = step->sides[rank];
	enum coll_buffer first = sim_random(2) ? COLL_INPUT : COLL_RESULT;
	size_t slack = words - sides[COLL_INPUT].len - sides[COLL_RESULT].len;
	size_t start = sim_random(slack + 1);

	if (step->what.kind != FI_COLL_BROADCAST &&
	    (sim_random(3) || coll_kind_is(step->what.kind, COLL_KIND_NEVER_IN_PLACE))) {
		sides[first].start = start;
		sides[!first].start = start + sides[first].len + sim_random(slack - start + 1);
		return;
	}
	first = is_wide(step, COLL_INPUT) ? COLL_INPUT : COLL_RESULT;
	sides[first].start = start;
	sides[!first].start = block_at(step, rank, first, rank);
}

static void run_serially(const struct step *step)
{
	static uint32_t before[MAX_MEMBERS][ROOMY_WORDS];

	memcpy(before, expected, sizeof(before));
	for (uint32_t to = 0; to < sim.config.size; to++) {
		for (uint32_t from = 0; from < sim.config.size; from++) {
			const uint32_t *in = &before[from][block_at(step, from, COLL_INPUT, to)];
			uint32_t *out = &expected[to][block_at(step, to, COLL_RESULT, from)];
			bool adds = from && coll_kind_is(step->what.kind, COLL_KIND_REDUCES);

			for (size_t i = 0; flows(step, from, to) && i < block_count(step, from, to);
			     i++)
				out[i] = in[i] + (adds ? out[i] : 0);
		}
	}
}

/* Rank 0's buffers are crowded together, so that it runs fewer calls at once than the others. */
static void write_step(struct step *step)
{
	enum fi_coll_kind kind = sim_random(COLL_KIND_COUNT);

	*step = (struct step){
		.what = { kind, FI_UINT32, coll_kind_is(kind, COLL_KIND_REDUCES) ? FI_SUM : FI_NOOP,
			  coll_kind_is(kind, COLL_KIND_ROOTED) ? sim_random(sim.config.size) : 0 },
		.count = kind == FI_COLL_BARRIER ? 0 : sim_random(MAX_COUNT + 1),
	};
	for (uint32_t rank = 0; rank < sim.config.size; rank++) {
		lay_out(step, rank, COLL_INPUT);
		lay_out(step, rank, COLL_RESULT);
		place(step, rank, rank ? ROOMY_WORDS / rank : TIGHT_WORDS);
	}
	run_serially(step);
}

static void post(struct coll_group *group, struct step *step)
{
	uint32_t rank = coll_group_rank(group);
	const struct side *in = &step->sides[rank][COLL_INPUT],
			  *out = &step->sides[rank][COLL_RESULT];
	const struct coll_blocks blocks[] = {
		[COLL_INPUT] = { in->counts,
				 step->what.kind == FI_COLL_REDUCE_SCATTERV ? NULL : in->offsets },
		[COLL_RESULT] = { out->counts, out->offsets }
	};
	struct coll_desc desc = { .what = step->what,
				  .input = &arrays[rank][in->start],
				  .result = &arrays[rank][out->start],
				  .count = (is_wide(step, COLL_INPUT) ? out : in)->counts[0],
				  .context = step };

	sim_require(!(coll_kind_is(step->what.kind, COLL_KIND_RAGGED)
			      ? coll_post_varying(group, &desc, blocks)
			      : coll_post(group, &desc)),
		    "%s was refused", coll_kind_name(step->what.kind));
}

static void count_completion(struct coll_engine *engine, void *context, bool wants_completion,
			     const struct coll_error *error)
{
	uint32_t rank = coll_container(engine, struct sim_member, ctx.engine)->index;

	sim_require(!error, "a call failed, with cause %u", error->fault.cause);
	sim_require(context == &steps[completed[rank]++], "a completion out of order");
	sim.events++;
}

/* Returns whether some member had more calls running at once than rank 0 ever had. */
static bool run_chain(void)
{
	uint32_t size = sim.config.size, posted[MAX_MEMBERS] = { 0 }, most[2] = { 0 };
	struct sim_group **world = sim_world();

	for (uint32_t rank = 0; rank < size; rank++) {
		sim.members[rank].ctx.engine.complete = count_completion;
		completed[rank] = 0;
		for (size_t i = 0; i < ROOMY_WORDS; i++)
			arrays[rank][i] = expected[rank][i] = sim_random(UINT32_MAX);
	}
	for (uint32_t i = 0; i < CALLS; i++)
		write_step(&steps[i]);
	for (uint32_t left = size * CALLS; left;) {
		uint32_t rank = sim_random(size);

		if (posted[rank] == CALLS)
			continue;
		post(&world[rank]->base.group, &steps[posted[rank]++]);
		most[!!rank] = MAX(most[!!rank], world[rank]->base.group.active_count);
		left--;
		if (!sim_random(4))
			sim_step();
	}
	sim_finish();
	for (uint32_t rank = 0; rank < size; rank++)
		sim_require(completed[rank] == CALLS &&
				    !memcmp(arrays[rank], expected[rank], sizeof(*arrays)),
			    "rank %u does not have the serial result", rank);
	return most[1] > most[0];
}

Test(chains, calls_that_share_buffers_give_the_serial_result_however_many_each_member_runs)
{
	const uint32_t runs = 400;
	uint32_t uneven = 0;

	for (uint32_t seed = 0; seed < runs; seed++) {
		sim_open((struct sim_config){ .seed = seed,
					      .size = 2 + seed % (MAX_MEMBERS - 1),
					      .per_node = 1 + seed % 3 * 2,
					      .window = seed % 5 ? 0 : 16,
					      .depth = 2,
					      .credit = seed % 7 ? 0 : 2400 });
		uneven += run_chain();
		sim_close();
	}
	cr_assert_gt(uneven, runs / 2);
}
