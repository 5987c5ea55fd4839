/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a header travels in a tagged message.
 *
 * In the long form it follows the data, which therefore stays aligned, and the tag holds the
 * piece's offset and the length of any padding after the header. That takes 48 bits, which is all
 * that some providers have. In the short form it is packed into
 * the tag and the remote CQ data, so that a power-of-two payload does not spill past the lower
 * provider's inject or eager size. A direct transfer has no header: its tag is the cookie of the
 * CTS.
 *
 * A message that may need an answer has the long form, with a return address in place of padding.
 * That is the id of the receipt that it wants, or 0, and then the sender's address.
 * A receipt holds only that id, or the tag of a direct transfer.
 *
 * A batch is a series of records, each followed by its data. Its tag holds their number in place of
 * an offset. Either form, and a batch, may have a mark and an echo in its tag (see receipt.c).
 */
#ifndef COLL_FRAME_H
#define COLL_FRAME_H

#include "transport/transport.h"

#define COLL_TAG_BITS 48
/* Above this bit, a direct transfer's tag has only its cookie. */
#define COLL_TAG_DIRECT (1ULL << 0)
#define COLL_TAG_SHORT (1ULL << 1)
#define COLL_TAG_RECEIPT (1ULL << 2)
#define COLL_TAG_ECHO_SHIFT 3
#define COLL_TAG_MARK_SHIFT 5
#define COLL_MARK_MAX 3
/* The short form's fields take the bits of all that follows. */
#define COLL_TAG_FIELDS_SHIFT 7
#define COLL_TAG_RETURN_ADDRESS (1ULL << 7)
#define COLL_TAG_BATCH (1ULL << 8)
#define COLL_TAG_PADDING_SHIFT 9
#define COLL_PADDING_MAX 8191
/* An offset, in units of COLL_PIECE_ALIGN; or a number of records. */
#define COLL_TAG_NUMBER_SHIFT 22

#define COLL_COOKIE_LIMIT (1ULL << (COLL_TAG_BITS - 1))

#define COLL_BATCH_ALIGN 16

struct coll_batch_record {
	struct coll_hdr hdr;
	uint64_t len;
};

_Static_assert(sizeof(struct coll_batch_record) % COLL_BATCH_ALIGN == 0, "data must stay aligned");

/* The short form's fields, from the lowest up. */
enum {
	COLL_SHORT_PIECE_BITS = 5,
	COLL_SHORT_ORDINAL_BITS = 8,
	COLL_SHORT_WINDOW_BITS = 4,
	COLL_SHORT_SENDER_BITS = 16,
	COLL_SHORT_CREDIT_BITS = 3,
	COLL_SHORT_HANDLE_BITS = 20,
};

/* For the bits that the short form lacks. */
static inline bool coll_frame_has(uint64_t tag, uint64_t bit)
{
	return (tag & (COLL_TAG_SHORT | bit)) == bit;
}

static inline size_t coll_frame_padding(uint64_t tag)
{
	return tag >> COLL_TAG_PADDING_SHIFT & COLL_PADDING_MAX;
}

static inline uint64_t coll_frame_piece_tag(size_t offset)
{
	return (uint64_t) offset / COLL_PIECE_ALIGN << COLL_TAG_NUMBER_SHIFT;
}

static inline uint64_t coll_frame_batch_tag(uint32_t records)
{
	return COLL_TAG_BATCH | (uint64_t) records << COLL_TAG_NUMBER_SHIFT;
}

static inline uint64_t coll_frame_direct_tag(uint64_t cookie)
{
	return cookie << 1 | COLL_TAG_DIRECT;
}

/* These must be answered even if the receiver has no group that would tell it their sender. */
static inline bool coll_frame_needs_sender(const struct coll_hdr *hdr)
{
	return coll_hdr_kind(hdr) == COLL_MSG_PROBE || coll_hdr_kind(hdr) >= COLL_MSG_RECALL;
}

/* Returns the length of the long form. */
static inline size_t coll_frame_long(char *frame, const struct coll_hdr *hdr, const void *data,
				     size_t len)
{
	coll_copy(frame, data, len);
	memcpy(frame + len, hdr, sizeof(*hdr));
	return len + sizeof(*hdr);
}

static inline uint64_t coll_frame_short_tag(const struct coll_hdr *hdr, size_t piece)
{
	uint64_t tag = hdr->handle;

	tag = tag << COLL_SHORT_CREDIT_BITS | coll_hdr_credit(hdr);
	tag = tag << COLL_SHORT_SENDER_BITS | coll_hdr_sender(hdr);
	tag = tag << COLL_SHORT_WINDOW_BITS | coll_hdr_window(hdr);
	tag = tag << COLL_SHORT_ORDINAL_BITS | coll_hdr_ordinal(hdr);
	return COLL_TAG_SHORT | (tag << COLL_SHORT_PIECE_BITS | piece) << COLL_TAG_FIELDS_SHIFT;
}

/* The mask has the bits that a tag may use for this, and is 0 if there is no short form. */
static inline bool coll_frame_fits_short(const struct coll_hdr *hdr, size_t last_piece,
					 uint64_t mask)
{
	return coll_hdr_kind(hdr) == COLL_MSG_DATA &&
	       !(hdr->path | hdr->handle >> COLL_SHORT_HANDLE_BITS |
		 coll_hdr_sender(hdr) >> COLL_SHORT_SENDER_BITS |
		 coll_hdr_window(hdr) >> COLL_SHORT_WINDOW_BITS |
		 coll_hdr_ordinal(hdr) >> COLL_SHORT_ORDINAL_BITS |
		 last_piece >> COLL_SHORT_PIECE_BITS) &&
	       coll_frame_short_tag(hdr, 0) <= mask;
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

	*msg = (struct coll_msg){ .hdr = hdr, .data = buf, .len = len };
	if (len > slot_size)
		return false;
	if (!(tag & COLL_TAG_SHORT)) {
		size_t trailer = sizeof(*hdr) + coll_frame_padding(tag);

		if (len < trailer)
			return false;
		msg->offset = (tag >> COLL_TAG_NUMBER_SHIFT) * COLL_PIECE_ALIGN;
		msg->len -= trailer;
		memcpy(hdr, buf + msg->len, sizeof(*hdr));
		return true;
	}
	tag >>= COLL_TAG_FIELDS_SHIFT;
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

/* What a message of this length takes of a batch. */
static inline size_t coll_frame_record_size(size_t len)
{
	return sizeof(struct coll_batch_record) + roundup(len, COLL_BATCH_ALIGN);
}

/* Returns the record's size. */
static inline size_t coll_frame_record(char *at, const struct coll_hdr *hdr, const void *data,
				       size_t len)
{
	struct coll_batch_record record = { *hdr, len };
	size_t size = coll_frame_record_size(len);

	/* The gap after the data must not carry what the buffer held before. */
	memset(at + size - COLL_BATCH_ALIGN, 0, COLL_BATCH_ALIGN);
	memcpy(at, &record, sizeof(record));
	coll_copy(at + sizeof(record), data, len);
	return size;
}

/* How many records a received batch has; 0 unless they and the padding fill it exactly. */
static inline uint32_t coll_frame_count_records(uint64_t tag, const char *buf, size_t len,
						size_t slot_size)
{
	struct coll_batch_record record;
	uint32_t count = tag >> COLL_TAG_NUMBER_SHIFT;
	size_t at = 0;

	if (len > slot_size)
		return 0;
	for (uint32_t left = count; left; left--) {
		if (at + sizeof(record) > len)
			return 0;
		memcpy(&record, buf + at, sizeof(record));
		if (record.len > len)
			return 0;
		at += coll_frame_record_size(record.len);
	}
	return at + coll_frame_padding(tag) == len ? count : 0;
}

#endif
