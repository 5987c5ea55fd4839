/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Pins what other binaries depend on, on 64-bit machines. The public header may only grow at the
 * end of its tables. A change to anything else here needs a new COLL_WIRE_VERSION.
 */
#include "link/shm/layout.h"
#include "base/settings.h"

#include <criterion/criterion.h>
#include <rdma/fi_ext_coll.h>

#include "engine/fault.h"
#include "group/wire.h"
#include "link/tagged/internal.h"

struct pin {
	const char *name;
	uint64_t actual, pinned;
};

/* clang-format off */
#define VALUE(expression, pinned) { #expression, (expression), (pinned) }
#define SIZE(type, pinned) VALUE(sizeof(struct type), pinned)
#define FIELD(type, field, offset, size) \
	VALUE(offsetof(struct type, field), offset), VALUE(sizeof(((struct type *) 0)->field), size)
/* clang-format on */

#define CHECK(...) check((const struct pin[]){ __VA_ARGS__, { NULL, 0, 0 } })

static void check(const struct pin *pin)
{
	for (; pin->name; pin++)
		cr_expect_eq(pin->actual, pin->pinned, "%s is %llu, not %llu", pin->name,
			     (unsigned long long) pin->actual, (unsigned long long) pin->pinned);
}

/* clang-format off */
Test(layout, the_extension_table_keeps_its_entries_in_place)
{
	CHECK(SIZE(fi_coll_ops, 160),
	      FIELD(fi_coll_ops, size, 0, 8),
	      FIELD(fi_coll_ops, version, 8, 4),
	      FIELD(fi_coll_ops, group_size, 16, 8),
	      FIELD(fi_coll_ops, group_rank, 24, 8),
	      FIELD(fi_coll_ops, allgatherv, 32, 8),
	      FIELD(fi_coll_ops, gatherv, 40, 8),
	      FIELD(fi_coll_ops, scatterv, 48, 8),
	      FIELD(fi_coll_ops, alltoallv, 56, 8),
	      FIELD(fi_coll_ops, reduce_scatterv, 64, 8),
	      FIELD(fi_coll_ops, scan, 72, 8),
	      FIELD(fi_coll_ops, exscan, 80, 8),
	      FIELD(fi_coll_ops, op_create, 88, 8),
	      FIELD(fi_coll_ops, op_free, 96, 8),
	      FIELD(fi_coll_ops, set_timeout, 104, 8),
	      FIELD(fi_coll_ops, abort, 112, 8),
	      FIELD(fi_coll_ops, failed_ranks, 120, 8),
	      FIELD(fi_coll_ops, shrink, 128, 8),
	      FIELD(fi_coll_ops, counters, 136, 8),
	      FIELD(fi_coll_ops, algorithm, 144, 8),
	      FIELD(fi_coll_ops, force_algorithm, 152, 8));
	CHECK(SIZE(fi_coll_counters, 24),
	      FIELD(fi_coll_counters, calls, 0, 8),
	      FIELD(fi_coll_counters, bytes, 8, 8),
	      FIELD(fi_coll_counters, nanoseconds, 16, 8));
}

Test(layout, the_public_constants_keep_their_values)
{
	cr_expect_str_eq(FI_COLL_OPS, "ofi_coll_ops");
	CHECK(VALUE(FI_COLL_OPS_VERSION, 1),
	      VALUE(FI_COLL_FLOAT16, 16), VALUE(FI_COLL_BFLOAT16, 17),
	      VALUE(FI_COLL_FLOAT8_E4M3, 18), VALUE(FI_COLL_FLOAT8_E5M2, 19),
	      VALUE(FI_COLL_MINLOC, 272), VALUE(FI_COLL_MAXLOC, 273), VALUE(FI_COLL_AVG, 274),
	      VALUE(FI_COLL_REPRODUCIBLE, 0x1000000000000000), VALUE(FI_COLL_COMMUTATIVE, 1));
	CHECK(VALUE(FI_COLL_BARRIER, FI_BARRIER), VALUE(FI_COLL_BROADCAST, FI_BROADCAST),
	      VALUE(FI_COLL_ALLTOALL, FI_ALLTOALL), VALUE(FI_COLL_ALLREDUCE, FI_ALLREDUCE),
	      VALUE(FI_COLL_ALLGATHER, FI_ALLGATHER),
	      VALUE(FI_COLL_REDUCE_SCATTER, FI_REDUCE_SCATTER), VALUE(FI_COLL_REDUCE, FI_REDUCE),
	      VALUE(FI_COLL_SCATTER, FI_SCATTER), VALUE(FI_COLL_GATHER, FI_GATHER),
	      VALUE(FI_COLL_ALLGATHERV, 9), VALUE(FI_COLL_GATHERV, 10), VALUE(FI_COLL_SCATTERV, 11),
	      VALUE(FI_COLL_ALLTOALLV, 12), VALUE(FI_COLL_REDUCE_SCATTERV, 13),
	      VALUE(FI_COLL_SCAN, 14), VALUE(FI_COLL_EXSCAN, 15));
}

Test(layout, the_message_header_is_that_of_this_wire_version)
{
	CHECK(VALUE(COLL_WIRE_VERSION, 2),
	      SIZE(coll_hdr, 24),
	      FIELD(coll_hdr, handle, 0, 4),
	      FIELD(coll_hdr, from, 4, 4),
	      FIELD(coll_hdr, seq, 8, 4),
	      FIELD(coll_hdr, label, 12, 4),
	      FIELD(coll_hdr, signature, 16, 8),
	      VALUE(coll_hdr_from(COLL_MSG_GO, 0xabcdef), 0x02abcdef),
	      VALUE(coll_hdr_label(0x7123, 0xabcde), 0x123abcde),
	      VALUE(COLL_PIECE_ALIGN, 64));
	CHECK(VALUE(COLL_MSG_DATA, 0), VALUE(COLL_MSG_ASK, 1), VALUE(COLL_MSG_GO, 2),
	      VALUE(COLL_MSG_DONE, 3), VALUE(COLL_MSG_BREAK, 4), VALUE(COLL_MSG_PROBE, 5),
	      VALUE(COLL_MSG_ALIVE, 6));
}

Test(layout, a_fault_is_that_of_this_wire_version)
{
	CHECK(SIZE(coll_fault, 144),
	      FIELD(coll_fault, cause, 0, 4),
	      FIELD(coll_fault, reporter, 4, 4),
	      FIELD(coll_fault, detail, 8, 4),
	      FIELD(coll_fault, count, 12, 4),
	      FIELD(coll_fault, ranks, 16, 128));
	CHECK(VALUE(COLL_CAUSE_MISMATCH, 1), VALUE(COLL_CAUSE_DEAD, 2), VALUE(COLL_CAUSE_SILENT, 3),
	      VALUE(COLL_CAUSE_STALLED, 4), VALUE(COLL_CAUSE_ABORTED, 5),
	      VALUE(COLL_CAUSE_CLOSED, 6), VALUE(COLL_CAUSE_MEMORY, 7), VALUE(COLL_CAUSE_LOWER, 8),
	      VALUE(COLL_CAUSE_MALFORMED, 9), VALUE(COLL_CAUSE_SETTINGS, 10),
	      VALUE(COLL_CAUSE_VERSION, 11), VALUE(COLL_CAUSE_GIVEN_UP, 12),
	      VALUE(COLL_CAUSE_EXCLUDED, 13), VALUE(COLL_CAUSE_OVERTAKEN, 14));
}

Test(layout, join_messages_are_those_of_this_wire_version)
{
	CHECK(VALUE(COLL_JOIN_TAG, 0x8000000000000000), VALUE(COLL_JOIN_END, 0x5a),
	      SIZE(coll_join_hdr, 32),
	      FIELD(coll_join_hdr, id, 0, 8),
	      FIELD(coll_join_hdr, sender, 8, 8),
	      FIELD(coll_join_hdr, version, 16, 2),
	      FIELD(coll_join_hdr, kind, 18, 1),
	      FIELD(coll_join_hdr, step, 19, 1),
	      FIELD(coll_join_hdr, round, 20, 4),
	      FIELD(coll_join_hdr, offset, 24, 4),
	      FIELD(coll_join_hdr, len, 28, 4));
	CHECK(SIZE(coll_card, 48),
	      FIELD(coll_card, settings, 0, 8),
	      FIELD(coll_card, host, 8, 8),
	      FIELD(coll_card, node, 16, 8),
	      FIELD(coll_card, segment, 24, 8),
	      FIELD(coll_card, handle, 32, 4),
	      FIELD(coll_card, first_core, 36, 4),
	      FIELD(coll_card, last_core, 40, 4),
	      FIELD(coll_card, cores, 44, 4));
	CHECK(VALUE(COLL_JOIN_RECORDS, 0), VALUE(COLL_JOIN_ABORT, 1), VALUE(COLL_JOIN_PROBE, 2),
	      VALUE(COLL_JOIN_ALIVE, 3), VALUE(COLL_JOIN_FAILED, 4),
	      VALUE(COLL_JOIN_PROBE_PENDING, 5),
	      VALUE(COLL_STEP_CARDS, 0), VALUE(COLL_STEP_OFFERS, 1), VALUE(COLL_STEP_MAPPINGS, 2),
	      VALUE(COLL_STEP_ADDRESSES, 3),
	      VALUE(COLL_LOCAL_FAILED, 0), VALUE(COLL_LOCAL_OFFERED, 1),
	      VALUE(COLL_LOCAL_CONNECTED, 2));
}

Test(layout, tags_and_addresses_are_those_of_this_wire_version)
{
	const struct coll_hdr hdr = { .handle = 0xabcde, .from = 0x123, .seq = 0x7456,
				      .label = coll_hdr_label(0x7, 0x89) };

	CHECK(VALUE(COLL_TAG_DIRECT, 0x4000000000000000),
	      VALUE(coll_frame_short_tag(&hdr, 0x15), 1ULL << 61 | 0xabcde123456789ULL << 5 | 0x15),
	      SIZE(coll_tagged_address, 128),
	      FIELD(coll_tagged_address, slot_size, 0, 4),
	      FIELD(coll_tagged_address, len, 4, 4),
	      FIELD(coll_tagged_address, name, 8, 120),
	      VALUE(COLL_TAG_RECEIPT, 1ULL << 60), VALUE(COLL_TAG_WANTS_RECEIPT, 1ULL << 59),
	      SIZE(coll_receipt_request, 136),
	      FIELD(coll_receipt_request, id, 0, 8),
	      FIELD(coll_receipt_request, sender, 8, 128));
}

Test(layout, shared_memory_is_that_of_this_wire_version)
{
	CHECK(SIZE(coll_record, 64),
	      FIELD(coll_record, stamp, 0, 4),
	      FIELD(coll_record, len, 4, 2),
	      FIELD(coll_record, type, 6, 2),
	      FIELD(coll_record, hdr, 8, 24),
	      FIELD(coll_record, data, 32, 32),
	      FIELD(coll_record, part.offset, 32, 4),
	      FIELD(coll_record, part.len, 36, 4),
	      FIELD(coll_record, part.loan, 40, 2),
	      FIELD(coll_record, part.timed, 42, 2),
	      FIELD(coll_record, part.trade, 44, 2),
	      FIELD(coll_record, part.mover, 46, 2),
	      FIELD(coll_record, part.address, 48, 8),
	      FIELD(coll_record, part.ticket, 56, 8),
	      VALUE(COLL_RECORD_WHOLE, 0), VALUE(COLL_RECORD_PIECE, 1), VALUE(COLL_RECORD_LOAN, 2),
	      VALUE(COLL_RECORD_WRAP, 3), VALUE(COLL_STAMP_VALID, 0x80000000),
	      VALUE(COLL_UNTIMED, 0), VALUE(COLL_TIME_READ, 1), VALUE(COLL_TIME_FETCH, 2),
	      VALUE(COLL_MOVER_COPY, 0), VALUE(COLL_MOVER_STREAM, 1), VALUE(COLL_MOVER_CMA, 2));
	CHECK(SIZE(coll_hello, 32),
	      FIELD(coll_hello, id, 0, 8),
	      FIELD(coll_hello, area_offset, 8, 8),
	      FIELD(coll_hello, tickets, 16, 8),
	      FIELD(coll_hello, version, 24, 4),
	      FIELD(coll_hello, may_sleep, 28, 4));
	CHECK(FIELD(coll_shm_head, sleep, 0, 4),
	      FIELD(coll_area, ring, 0, 15104),
	      FIELD(coll_area, returns, 15104, 1024),
	      FIELD(coll_area, consumed, 16128, 4),
	      VALUE(COLL_HEAD_SIZE, 65536), VALUE(COLL_AREA_SIZE, 16384),
	      VALUE(COLL_CHUNK_SIZE, 32768), VALUE(COLL_CHUNKS, 192),
	      VALUE(COLL_RETURN_LAP, 0x80000000), VALUE(COLL_RETURN_REFUSED, 0x40000000),
	      VALUE(COLL_RETURN_VALUE_BITS, 21));
}
/* clang-format on */
