/* SPDX-License-Identifier: BSD-2-Clause */
/* The header of every message between members, in the byte order of their common CPU. */
#ifndef COLL_WIRE_H
#define COLL_WIRE_H

#include <stdint.h>
#include <string.h>

/* Members of different versions fail to join. Raise it with any change to what they exchange. */
#define COLL_WIRE_VERSION 5

enum coll_msg_kind {
	COLL_MSG_DATA,
	/* Ready to send. The payload, if any, is a struct coll_offer. */
	COLL_MSG_RTS,
	/* Clear to send: the receive is posted. The payload is a struct coll_cts. */
	COLL_MSG_CTS,
	/* The receiver has pulled all of an offer. */
	COLL_MSG_PULLED,
	/* Answers an RTS for which the receiver has no receive left. */
	COLL_MSG_LATE,
	/* The group is broken. The payload is a struct coll_fault. */
	COLL_MSG_BREAK,
	/* Asks where the receiver stands with a collective; and the answer (stall.c). */
	COLL_MSG_PROBE,
	COLL_MSG_ALIVE,
	/*
	 * A transport's own: a receive was withdrawn after its CTS; and nothing will come for it.
	 */
	COLL_MSG_RECALL,
	COLL_MSG_RECALLED,
};

/* No group has this handle. Its messages are a front door's own. */
#define COLL_ASIDE_HANDLE 0
/* Marks the handle of a named group, which with its path is the same on all members. */
#define COLL_NAMED_HANDLE (1U << 31)

/* The label of a BREAK that also says that the split at `seq` has failed for its sender. */
#define COLL_LABEL_SPLIT 1

#define COLL_SENDER_BITS 24
#define COLL_CREDIT_BITS 4
#define COLL_KIND_SHIFT (COLL_SENDER_BITS + COLL_CREDIT_BITS)
#define COLL_ORDINAL_BITS 20
#define COLL_WINDOW_BITS 12

struct coll_hdr {
	/* The receiver's name for the group, or for the one that it is a duplicate of. */
	uint32_t handle;
	/* Which duplicate; 0 for that group itself. */
	uint32_t path;
	/* From the top: the kind, the quarters of credit that it returns, and the sender's rank. */
	uint32_t from;
	/* The window's low bits, above the item's ordinal. */
	uint32_t label;
	/* The collective's place in the group's order. */
	uint32_t seq;
	/* A digest of the call's arguments. */
	uint32_t signature;
};

/* Where the receiver may pull a message from, for as long as the generation lasts. */
struct coll_offer {
	uint64_t address, generation;
	/* Unless the inode is 0, the address is an offset in the sender's heap (base/heap.h). */
	uint64_t heap_inode, heap_fd;
};

struct coll_cts {
	/* The transport's name for the receive, or 0. */
	uint64_t cookie;
	/* How much of an offer the receiver has pulled; and that it never can take one of its kind.
	 */
	uint32_t pulled, cannot_pull;
};

static inline uint32_t coll_hdr_from(enum coll_msg_kind kind, uint32_t credit, uint32_t sender)
{
	return (uint32_t) kind << COLL_KIND_SHIFT | credit << COLL_SENDER_BITS | sender;
}

static inline uint32_t coll_hdr_label(uint64_t window, uint32_t ordinal)
{
	return (uint32_t) window << COLL_ORDINAL_BITS | ordinal;
}

/* In one store, which a copy of the header can read back at once. */
static inline void coll_hdr_set_call(struct coll_hdr *hdr, uint32_t seq, uint32_t signature)
{
	typedef uint32_t pair __attribute__((vector_size(8)));

	memcpy((char *) hdr + __builtin_offsetof(struct coll_hdr, seq), &(pair){ seq, signature },
	       sizeof(pair));
}

static inline uint32_t coll_hdr_kind(const struct coll_hdr *hdr)
{
	return hdr->from >> COLL_KIND_SHIFT;
}

static inline uint32_t coll_hdr_credit(const struct coll_hdr *hdr)
{
	return hdr->from >> COLL_SENDER_BITS & ((1U << COLL_CREDIT_BITS) - 1);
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
