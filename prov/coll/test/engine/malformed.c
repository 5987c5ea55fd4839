/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Messages that are malformed, truncated, late or of another version. Each is dropped, or breaks
 * its group or join. Packets and buffers have their exact sizes, for the sanitizers to guard.
 */
#include <criterion/criterion.h>

#include "sim.h"
#include "transport/ofi/frame.h"

#define COUNT 48
#define BYTES (COUNT * sizeof(uint32_t))

TestSuite(malformed, .timeout = 120);

/* What rank 1 is sent while it waits for a broadcast. Fields that are 0 are as they should be. */
struct forgery {
	const char *name;
	enum coll_msg_kind kind;
	uint32_t handle, sender, window, ordinal;
	int32_t seq;
	uint32_t path, signature;
	size_t offset, len;
	/* Bytes that are missing from the frame's end. */
	size_t cut;
	struct coll_fault fault;
};

static const struct sim_call broadcast = { FI_COLL_BROADCAST, .count = COUNT };

static void forge(struct sim_group **world, const struct forgery *forgery)
{
	const struct coll_group *group = &world[1]->base.group;
	struct coll_hdr hdr = { .handle = group->handle + forgery->handle,
				.path = forgery->path,
				.from = coll_hdr_from(forgery->kind, 0, forgery->sender),
				.seq = group->seq + forgery->seq,
				.label = coll_hdr_label(forgery->window, forgery->ordinal),
				.signature = coll_group_request(group, group->seq)->signature +
					     forgery->signature };
	struct sim_packet *packet = sim_packet(SIM_FRAME, world[0]->member, world[1]->member, NULL,
					       forgery->len + sizeof(hdr));

	memcpy(packet->data, &forgery->fault, MIN(forgery->len, sizeof(forgery->fault)));
	memcpy(packet->data + forgery->len, &hdr, sizeof(hdr));
	sim_packet_resize(packet, packet->len - forgery->cut);
	packet->transport = sim.config.per_node > 1 ? COLL_TRANSPORT_LOCAL : COLL_TRANSPORT_REMOTE;
	packet->tag = coll_frame_piece_tag(forgery->offset);
	packet->cq_data = forgery->offset % COLL_PIECE_ALIGN;
	sim_packet_inject(packet);
}

/* Returns the cause that rank 1's broadcast fails with, or 0. */
static uint32_t outcome_of(const struct forgery *forgery, uint32_t per_node)
{
	struct sim_group **world;
	uint32_t cause;

	sim_open((struct sim_config){ .size = 2, .per_node = per_node });
	world = sim_world();
	sim_post_all(world, &broadcast);
	sim_finish_well(world);
	cr_assert_eq(sim_post(world[1], &broadcast), 0);
	forge(world, forgery);
	sim_settle();
	cr_assert_eq(sim_post(world[0], &broadcast), 0);
	sim_finish();
	cause = world[1]->fault.cause;
	sim_close();
	return cause;
}

static void expect_outcome(const struct forgery *forgeries, size_t count, uint32_t cause)
{
	for (size_t i = 0; i < 2 * count; i++)
		cr_assert_eq(outcome_of(&forgeries[i / 2], 1 + i % 2), cause, "%s",
			     forgeries[i / 2].name);
}

Test(malformed, a_message_for_nobody_or_of_no_consequence_is_dropped)
{
	static const struct forgery forgeries[] = {
		{ "an unknown group", .handle = 1, .len = BYTES },
		{ "an unknown group in the same slot", .handle = 1 << 20, .len = BYTES },
		{ "a duplicate that is never made", .path = 1 << 12, .len = BYTES },
		{ "a sender past the group", .sender = 2, .len = BYTES },
		{ "the last possible sender", .sender = (1 << COLL_SENDER_BITS) - 1, .len = BYTES },
		{ "the receiver as its sender", .sender = 1, .len = BYTES },
		{ "half a header", .cut = sizeof(struct coll_hdr) / 2 },
		{ "no bytes at all", .cut = sizeof(struct coll_hdr) },
		{ "more than a mailbox holds", .len = 4096 },
		{ "a late RTS", COLL_MSG_RTS, .seq = -1 },
		{ "a late answer to an RTS", COLL_MSG_LATE, .seq = -1 },
		{ "an answer to no probe", .kind = COLL_MSG_ALIVE },
	};

	expect_outcome(forgeries, coll_countof(forgeries), 0);
}

Test(malformed, a_message_that_fits_no_receive_breaks_its_group)
{
	static const struct forgery forgeries[] = {
		{ "an unknown kind", .kind = COLL_MSG_ALIVE + 1 },
		{ "too long", .len = BYTES + 4 },
		{ "too short", .len = BYTES - 4 },
		{ "past the end", .offset = BYTES, .len = 64 },
		{ "an offset that wraps", .offset = UINT32_MAX - 63, .len = 128 },
		{ "an offset within an element", .offset = 2, .len = 64 },
		{ "an unknown item", .ordinal = 1, .len = BYTES },
		{ "a window past the last", .window = 1, .len = BYTES },
		{ "a CTS for no send", COLL_MSG_CTS, .len = sizeof(struct coll_cts) },
		{ "a pull of no offer", .kind = COLL_MSG_PULLED },
		{ "half an offer", COLL_MSG_RTS, .len = sizeof(struct coll_offer) / 2 },
		{ "a fault cut short", COLL_MSG_BREAK, .len = 8,
		  .fault = { .cause = COLL_CAUSE_DEAD } },
		{ "an unknown cause", COLL_MSG_BREAK, .len = sizeof(struct coll_fault),
		  .fault = { .cause = COLL_CAUSE_COUNT } },
		{ "too many ranks", COLL_MSG_BREAK, .len = sizeof(struct coll_fault),
		  .fault = { .cause = COLL_CAUSE_DEAD, .count = COLL_FAULT_RANKS + 1 } },
		{ "a rank past the group", COLL_MSG_BREAK, .len = sizeof(struct coll_fault),
		  .fault = { .cause = COLL_CAUSE_DEAD, .count = 1, .ranks = { 2 } } },
	};

	expect_outcome(forgeries, coll_countof(forgeries), COLL_CAUSE_MALFORMED);
}

Test(malformed, data_that_is_late_or_of_another_call_is_a_mismatch)
{
	static const struct forgery forgeries[] = {
		{ "a finished collective", .seq = -1, .len = BYTES },
		{ "a window before the first", .window = (1 << COLL_WINDOW_BITS) - 1,
		  .len = BYTES },
		{ "another signature", .signature = 1, .len = BYTES },
	};

	expect_outcome(forgeries, coll_countof(forgeries), COLL_CAUSE_MISMATCH);
}

/* What becomes of the first message of a join. Fields that are 0 stay as they are. */
static struct damage {
	const char *name;
	size_t cut;
	uint32_t round, offset, len;
	uint16_t version;
	uint8_t kind;
	/* One that is dropped is missed, and the join begins again. */
	bool dropped;
} damage;

static bool damage_first(struct sim_packet *packet)
{
	struct coll_join_hdr hdr;

	memcpy(&hdr, packet->data, sizeof(hdr));
	hdr.version += damage.version;
	hdr.kind += damage.kind;
	hdr.round += damage.round;
	hdr.offset += damage.offset;
	hdr.len += damage.len;
	memcpy(packet->data, &hdr, sizeof(hdr));
	if (damage.len == 1) {
		sim_packet_resize(packet, packet->len + 1);
		packet->data[packet->len - 1] = COLL_JOIN_END;
	}
	sim_packet_resize(packet, packet->len - MIN(damage.cut, packet->len));
	sim.tamper = NULL;
	return true;
}

/* Returns the cause that the receiver's join fails with, or 0. A second join must work. */
static uint32_t join_with(struct damage wanted)
{
	struct sim_group *groups[2], **world;
	uint32_t cause;

	sim_open((struct sim_config){ .size = 2, .timeout_ms = 3000, .idle_members_poll = true });
	damage = wanted;
	sim.tamper = damage_first;
	groups[0] = sim_join_world(&sim.members[0]);
	sim_settle();
	groups[1] = sim_join_world(&sim.members[1]);
	sim_finish();
	cause = groups[1]->fault.cause;
	cr_assert_eq(!groups[0]->fault.cause, !cause, "%s", damage.name);
	if (!cause) {
		sim_post_all(groups, &broadcast);
		sim_finish_well(groups);
	}
	world = sim_world();
	sim_post_all(world, &broadcast);
	sim_finish_well(world);
	sim_close();
	return cause;
}

Test(malformed, a_member_of_another_version_fails_the_join)
{
	cr_assert_eq(join_with((struct damage){ .name = "no damage" }), 0);
	cr_assert_eq(join_with((struct damage){ "a later version", .version = 1 }),
		     COLL_CAUSE_VERSION);
}

Test(malformed, a_damaged_join_message_is_sent_again_or_fails_that_join_alone)
{
	static const struct damage damages[] = {
		{ "an unknown kind", .kind = 99, .dropped = true },
		{ "a record for a fault", .kind = COLL_JOIN_ABORT },
		{ "a record for a list of names", .kind = COLL_JOIN_FAILED, .dropped = true },
		{ "a round past the last", .round = 1 },
		{ "a round past any", .round = 1U << 31 },
		{ "past the records' end", .offset = 1 },
		{ "an offset that wraps", .offset = UINT32_MAX - 7 },
		{ "longer than its round", .len = 1 },
		{ "longer than a mailbox", .len = 1 << 20, .dropped = true },
	};

	for (size_t i = 0; i < coll_countof(damages); i++)
		cr_assert_eq(join_with(damages[i]), damages[i].dropped ? 0 : COLL_CAUSE_MALFORMED,
			     "%s", damages[i].name);
}

/* As long as its version can be read. */
Test(malformed, a_truncated_record_is_sent_again)
{
	const size_t whole = MIN(
		sizeof(struct coll_join_hdr) + sizeof(struct coll_process_info) + 1, SIM_JOIN_MAX);

	for (size_t cut = 1; whole - cut > offsetof(struct coll_join_hdr, version); cut++)
		cr_assert_eq(join_with((struct damage){ "truncated", .cut = cut }), 0,
			     "%zu bytes were missing", cut);
}

static struct coll_list copies;

static bool keep_a_copy(struct sim_packet *packet)
{
	coll_list_append(&copies, &sim_packet_copy(packet)->entry);
	return true;
}

static void send_copies(void)
{
	sim.tamper = NULL;
	cr_assert(!coll_list_empty(&copies));
	while (!coll_list_empty(&copies))
		sim_packet_inject(coll_list_pop(&copies, struct sim_packet, entry));
	sim_settle();
}

Test(malformed, late_messages_of_a_finished_join_or_a_closed_group_disturb_no_other)
{
	struct sim_group *first[5], **world;

	sim_open((struct sim_config){ .size = 5, .per_node = 2, .idle_members_poll = true });
	coll_list_init(&copies);
	sim.tamper = keep_a_copy;
	memcpy(first, sim_world(), sizeof(first));
	send_copies();
	sim.tamper = keep_a_copy;
	sim_post_all(first, &(struct sim_call){ FI_COLL_BROADCAST, .count = COUNT, .seed = 1 });
	sim_finish_well(first);
	sim.tamper = NULL;
	for (uint32_t rank = 0; rank < 5; rank++)
		sim_leave(first[rank]);
	world = sim_world();
	send_copies();
	sim_post_all(world, &broadcast);
	sim_finish_well(world);
	sim_close();
}
