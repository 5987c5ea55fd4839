/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a header travels in a tagged message.
 *
 * In the long form it follows the data, which therefore stays aligned, and the tag holds the
 * piece's offset, below the length of any padding after that. In the short form it is packed into
 * the tag and the remote CQ data, so that a power-of-two payload does not spill past the lower
 * provider's inject or eager size. A direct transfer has no header: its tag is the cookie of the
 * CTS.
 *
 * A message that wants a receipt has the long form, with the request in place of padding. The
 * receipt holds only the request's id, or the tag of a direct transfer.
 */
#ifndef COLL_FRAME_H
#define COLL_FRAME_H

#include "transport/transport.h"

#define COLL_TAG_DIRECT (1ULL << 62)
#define COLL_TAG_SHORT (1ULL << 61)
/* These two are not for the short form, whose fields take their bits. */
#define COLL_TAG_RECEIPT (1ULL << 60)
#define COLL_TAG_WANTS_RECEIPT (1ULL << 59)
#define COLL_TAG_PADDING_SHIFT 32

/* The short form's fields, from bit 0 up. */
enum {
	COLL_SHORT_PIECE_BITS = 5,
	COLL_SHORT_ORDINAL_BITS = 8,
	COLL_SHORT_WINDOW_BITS = 4,
	COLL_SHORT_SENDER_BITS = 16,
	COLL_SHORT_CREDIT_BITS = 3,
	COLL_SHORT_HANDLE_BITS = 20,
};

static inline bool coll_frame_fits_short(const struct coll_hdr *hdr, size_t last_piece)
{
	return coll_hdr_kind(hdr) == COLL_MSG_DATA &&
	       !(hdr->path | hdr->handle >> COLL_SHORT_HANDLE_BITS |
		 coll_hdr_sender(hdr) >> COLL_SHORT_SENDER_BITS |
		 coll_hdr_window(hdr) >> COLL_SHORT_WINDOW_BITS |
		 coll_hdr_ordinal(hdr) >> COLL_SHORT_ORDINAL_BITS |
		 last_piece >> COLL_SHORT_PIECE_BITS);
}

static inline uint64_t coll_frame_short_tag(const struct coll_hdr *hdr, size_t piece)
{
	uint64_t tag = hdr->handle;

	tag = tag << COLL_SHORT_CREDIT_BITS | coll_hdr_credit(hdr);
	tag = tag << COLL_SHORT_SENDER_BITS | coll_hdr_sender(hdr);
	tag = tag << COLL_SHORT_WINDOW_BITS | coll_hdr_window(hdr);
	tag = tag << COLL_SHORT_ORDINAL_BITS | coll_hdr_ordinal(hdr);
	return COLL_TAG_SHORT | tag << COLL_SHORT_PIECE_BITS | piece;
}

static inline uint64_t coll_frame_short_data(const struct coll_hdr *hdr)
{
	return (uint64_t) hdr->seq << 32 | hdr->signature;
}

static inline uint32_t coll_frame_take(uint64_t *tag, unsigned int bits)
{
	uint32_t field = *tag & ((1U << bits) - 1);

	*tag >>= bits;
	return field;
}

/* Fills in hdr and msg from a received buffer. Returns false if it is too short to be a message. */
static inline bool coll_frame_decode(uint64_t tag, uint64_t cq_data, const char *buf, size_t len,
				     size_t slot_size, struct coll_hdr *hdr, struct coll_msg *msg)
{
	uint32_t ordinal, sender;

	*msg = (struct coll_msg){ .hdr = hdr, .data = buf, .offset = tag, .len = len };
	if (len > slot_size)
		return false;
	if (!(tag & COLL_TAG_SHORT)) {
		size_t trailer = sizeof(*hdr) + (uint8_t) (tag >> COLL_TAG_PADDING_SHIFT);

		if (len < trailer)
			return false;
		msg->len -= trailer;
		memcpy(hdr, buf + msg->len, sizeof(*hdr));
		return true;
	}
	msg->offset = coll_frame_take(&tag, COLL_SHORT_PIECE_BITS) * slot_size;
	ordinal = coll_frame_take(&tag, COLL_SHORT_ORDINAL_BITS);
	hdr->label = coll_hdr_label(coll_frame_take(&tag, COLL_SHORT_WINDOW_BITS), ordinal);
	sender = coll_frame_take(&tag, COLL_SHORT_SENDER_BITS);
	hdr->from =
		coll_hdr_from(COLL_MSG_DATA, coll_frame_take(&tag, COLL_SHORT_CREDIT_BITS), sender);
	hdr->handle = coll_frame_take(&tag, COLL_SHORT_HANDLE_BITS);
	hdr->path = 0;
	hdr->seq = cq_data >> 32;
	hdr->signature = (uint32_t) cq_data;
	return true;
}

#endif
