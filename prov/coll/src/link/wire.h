/* SPDX-License-Identifier: BSD-2-Clause */
/* The header of every message between members, in the byte order of their common CPU. */
#ifndef COLL_WIRE_H
#define COLL_WIRE_H

#include <stdint.h>

/* Members of different versions fail to join. Raise it with any change to what they exchange. */
#define COLL_WIRE_VERSION 2

enum coll_msg_kind {
	COLL_MSG_DATA,
	/* The sender has this item ready, and may not send it unasked. */
	COLL_MSG_ASK,
	/* The receive is posted. The payload is the link's 64-bit cookie. */
	COLL_MSG_GO,
	/* Answers an ASK for a collective that the receiver has finished. */
	COLL_MSG_DONE,
	/* The group is broken. The payload is a struct coll_fault. */
	COLL_MSG_BREAK,
	COLL_MSG_PROBE,
	COLL_MSG_ALIVE,
};

#define COLL_SENDER_BITS 24
#define COLL_ORDINAL_BITS 20
#define COLL_WINDOW_BITS 12

struct coll_hdr {
	/* The receiver's name for the group. */
	uint32_t handle;
	/* The kind, above the sender's rank. */
	uint32_t from;
	/* The collective's place in the group's order. */
	uint32_t seq;
	/* The window's low bits, above the item's ordinal. */
	uint32_t label;
	/* A digest of the call's arguments. */
	uint64_t signature;
};

static inline uint32_t coll_hdr_from(enum coll_msg_kind kind, uint32_t sender)
{
	return (uint32_t) kind << COLL_SENDER_BITS | sender;
}

static inline uint32_t coll_hdr_label(uint64_t window, uint32_t ordinal)
{
	return (uint32_t) window << COLL_ORDINAL_BITS | ordinal;
}

static inline uint32_t coll_hdr_kind(const struct coll_hdr *hdr)
{
	return hdr->from >> COLL_SENDER_BITS;
}

static inline uint32_t coll_hdr_sender(const struct coll_hdr *hdr)
{
	return hdr->from & ((1U << COLL_SENDER_BITS) - 1);
}

static inline uint32_t coll_hdr_window(const struct coll_hdr *hdr)
{
	return hdr->label >> COLL_ORDINAL_BITS;
}

static inline uint32_t coll_hdr_ordinal(const struct coll_hdr *hdr)
{
	return hdr->label & ((1U << COLL_ORDINAL_BITS) - 1);
}

#endif
