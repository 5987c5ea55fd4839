/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The libFuzzer target, which scripts/fuzz builds. A small simulated job joins, runs collectives
 * and shrinks, and the input says what happens to its frames and join messages on their way.
 * Results may then be anything, but nothing may crash, leak, or outlast the timeout.
 */
#include "sim.h"

#define MAX_MEMBERS 4
#define CALLS 3
#define MAX_COUNT 100
#define TIMEOUT_MS 20

enum action {
	CHANGE_FROM_START,
	CHANGE_FROM_END,
	CHANGE_TAG,
	CHANGE_CQ_DATA,
	RESIZE,
	REPEAT,
	DROP,
	ACTION_COUNT,
};

/* The input is two bytes that choose the job, and then these. */
struct edit {
	/* How many packets pass first. With 0, it applies to the last edit's packet. */
	uint8_t skip;
	uint8_t action, place, value;
};

static const struct edit *edits, *edits_end;
static uint32_t passed;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns whether the packet goes on. */
static bool apply(const struct edit *edit, struct sim_packet *packet)
{
	uint64_t bits = (uint64_t) edit->value << edit->place % 8 * 8;
	enum action action = edit->action % ACTION_COUNT;

	if (action == CHANGE_FROM_START && edit->place < packet->len)
		packet->data[edit->place] ^= (char) edit->value;
	else if (action == CHANGE_FROM_END && edit->place % 32U < packet->len)
		packet->data[packet->len - 1 - edit->place % 32] ^= (char) edit->value;
	else if (action == CHANGE_TAG)
		packet->tag ^= bits;
	else if (action == CHANGE_CQ_DATA)
		packet->cq_data ^= bits;
	else if (action == RESIZE)
		sim_packet_resize(packet, edit->place + edit->value);
	else if (action == REPEAT)
		sim_packet_inject(sim_packet_copy(packet));
	return action != DROP;
}

static bool tamper(struct sim_packet *packet)
{
	bool goes_on = true;

	for (; edits < edits_end && edits->skip == passed; edits++) {
		goes_on &= apply(edits, packet);
		passed = 0;
	}
	passed++;
	return goes_on;
}

static bool has_joined(const struct sim_group *group)
{
	return group && group->base.joined;
}

static void run_calls(struct sim_group **groups)
{
	for (int i = 0; i < CALLS; i++) {
		struct sim_call call = sim_random_call(sim.config.size, MAX_COUNT);

		for (uint32_t rank = 0; rank < sim.config.size; rank++) {
			if (has_joined(groups[rank]))
				sim_post(groups[rank], &call);
			sim_step();
		}
	}
	sim_finish();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sim_group *groups[MAX_MEMBERS] = { 0 };
	uint8_t job[2] = { 0 };

	memcpy(job, data, MIN(size, sizeof(job)));
	sim_open((struct sim_config){ .seed = job[0],
				      .size = 2 + job[1] % (MAX_MEMBERS - 1),
				      .per_node = 1 + job[1] / 4 % MAX_MEMBERS,
				      .window = job[1] & 16 ? 32 : 0,
				      .depth = 2,
				      .credit = job[1] & 32 ? 4 : 0,
				      .timeout_ms = TIMEOUT_MS,
				      .idle_members_poll = true });
	edits = (const struct edit *) (data + MIN(size, sizeof(job)));
	edits_end = edits + (size - MIN(size, sizeof(job))) / sizeof(*edits);
	passed = 0;
	sim.tamper = tamper;
	sim.unchecked = true;
	for (uint32_t rank = 0; rank < sim.config.size; rank++)
		groups[rank] = sim_join_world(&sim.members[rank]);
	sim_finish();
	run_calls(groups);
	for (uint32_t rank = 0; job[1] & 64 && rank < sim.config.size; rank++) {
		if (has_joined(groups[rank]))
			sim_shrink(groups[rank]);
	}
	sim_finish();
	sim_close();
	return 0;
}
