/* SPDX-License-Identifier: BSD-2-Clause */
/* The members of the tests' node. */
#include "node.h"

#define PATTERNS 251
#define MAX_SENDS 4096

struct member members[MAX_MEMBERS];
static struct coll_pool pool;

const char *message(uint32_t seq)
{
	static char bytes[MAX_LEN + PATTERNS];

	for (uint32_t i = 0, filled = bytes[0] != 0; !filled && i < sizeof(bytes); i++)
		bytes[i] = (char) (1 + (i * 0x9e3779b1U >> 24));
	return bytes + seq % PATTERNS;
}

static bool deliver(struct coll_transport_user *user, const struct coll_msg *msg)
{
	struct member *member = coll_container(user, struct member, user);

	if (msg->peer != peer_of(member - members, msg->hdr->from) ||
	    msg->offset % COLL_PIECE_ALIGN ||
	    memcmp(msg->data, message(msg->hdr->seq) + msg->offset, msg->len) != 0)
		cr_assert_fail("message %u is wrong at %u", msg->hdr->seq, msg->offset);
	member->pieces++;
	member->bytes += msg->len;
	member->last_data = msg->data;
	return false;
}

static void returned(struct coll_xfer *xfer, int status)
{
	struct member *member = coll_container(xfer->peer->transport->user, struct member, user);

	member->returned++;
	member->failed += status == -FI_ECONNRESET;
}

void open_member(uint32_t index, bool may_sleep)
{
	struct member *member = &members[index];

	*member = (struct member){ .user = { .deliver = deliver, .returned = returned } };
	cr_assert_eq(coll_shm_open(may_sleep, &member->user, &pool, &member->shm), 0);
	member->id = coll_shm_id(member->shm);
	/* Tests that count chunks must not depend on the processor. */
	coll_shm_of(member->shm)->samples_distance = false;
	coll_shm_of(member->shm)->chunks_in_turn = 0;
}

void close_member(uint32_t index)
{
	members[index].shm->ops->close(members[index].shm);
	members[index].shm = NULL;
}

void share_segment(uint32_t count)
{
	uint64_t ids[MAX_MEMBERS];

	for (uint32_t i = 0; i < count; i++)
		ids[i] = members[i].id;
	members[0].segment = coll_segment_create(members[0].shm, ids, count);
	cr_assert(members[0].segment && coll_segment_offer(members[0].segment));
	for (struct member *member = members + 1; member < members + count; member++) {
		if (!member->shm)
			continue;
		cr_assert(coll_segments_accept(member->shm));
		member->segment =
			coll_segment_get(member->shm, coll_segment_id(members[0].segment));
		cr_assert(member->segment);
	}
}

void open_node(uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		open_member(i, false);
	share_segment(count);
}

void close_node(void)
{
	for (uint32_t i = 0; i < MAX_MEMBERS; i++) {
		if (members[i].shm)
			close_member(i);
	}
	coll_pool_trim(&pool, 0);
}

struct coll_peer *peer_of(uint32_t own, uint32_t other)
{
	return coll_segment_peer(members[own].segment, members[other].id);
}

bool put(uint32_t from, uint32_t to, uint32_t seq, size_t len)
{
	const struct coll_hdr hdr = { .from = from, .seq = seq };

	return members[from].shm->ops->put(peer_of(from, to), &hdr, message(seq), len);
}

struct coll_xfer *send_to(uint32_t from, uint32_t to, uint32_t seq, size_t len, uint32_t fanout)
{
	static struct coll_xfer xfers[MAX_SENDS];
	static size_t count;
	struct coll_xfer *xfer = &xfers[count++];

	*xfer = (struct coll_xfer){ .buf = (char *) message(seq),
				    .len = len,
				    .peer = peer_of(from, to),
				    .streamed = seq % 5 == 4,
				    .fanout = fanout,
				    .content = fanout > 1 ? seq + 1 : 0,
				    .hdr = { .from = from, .seq = seq } };
	coll_list_init(&xfer->entry);
	if (count == MAX_SENDS || members[from].shm->ops->send(xfer) < 0)
		cr_assert_fail("send %zu failed", count);
	return xfer;
}

bool poll_member(uint32_t index)
{
	return members[index].shm->ops->poll(members[index].shm);
}

bool sweep(uint32_t index)
{
	static uint64_t now_ms;

	return members[index].shm->ops->sweep(members[index].shm, now_ms += 1000);
}

void settle(uint32_t one, uint32_t other)
{
	while (sweep(one) || sweep(other))
		continue;
}
