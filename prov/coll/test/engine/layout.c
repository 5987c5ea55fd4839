/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Pins what other binaries depend on, on 64-bit machines. The public header may only grow at the
 * end of its tables. A change to anything else here needs a new COLL_WIRE_VERSION.
 */
#include "transport/shm/layout.h"

#include <criterion/criterion.h>
#include <rdma/fi_ext_coll.h>

#include "engine/fault.h"
#include "group/wire.h"
#include "transport/ofi/address.h"
#include "transport/ofi/frame.h"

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
	CHECK(SIZE(fi_coll_ops, 200),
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
	      FIELD(fi_coll_ops, force_algorithm, 152, 8),
	      FIELD(fi_coll_ops, duplicate, 160, 8),
	      FIELD(fi_coll_ops, split, 168, 8),
	      FIELD(fi_coll_ops, flight_record, 176, 8), FIELD(fi_coll_ops, mem_alloc, 184, 8), FIELD(fi_coll_ops, mem_free, 192, 8));
	CHECK(SIZE(fi_coll_record, 40),
	      FIELD(fi_coll_record, group, 0, 4),
	      FIELD(fi_coll_record, sequence, 4, 4),
	      FIELD(fi_coll_record, rank, 8, 4),
	      FIELD(fi_coll_record, size, 12, 4),
	      FIELD(fi_coll_record, kind, 16, 4),
	      FIELD(fi_coll_record, state, 20, 4),
	      FIELD(fi_coll_record, bytes, 24, 8),
	      FIELD(fi_coll_record, held_up_by, 32, 4),
	      VALUE(FI_COLL_PENDING, 0), VALUE(FI_COLL_COMPLETED, 1), VALUE(FI_COLL_FAILED, 2));
	CHECK(SIZE(fi_coll_counters, 24),
	      FIELD(fi_coll_counters, calls, 0, 8),
	      FIELD(fi_coll_counters, bytes, 8, 8),
	      FIELD(fi_coll_counters, nanoseconds, 16, 8));
}

Test(layout, the_public_constants_keep_their_values)
{
	cr_expect_str_eq(FI_COLL_OPS, "ofi_coll_ops");
	CHECK(VALUE(FI_COLL_OPS_VERSION, 2), VALUE(FI_COLL_NO_COLOR, -1),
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
	CHECK(VALUE(COLL_WIRE_VERSION, 5),
	      SIZE(coll_hdr, 24),
	      FIELD(coll_hdr, handle, 0, 4),
	      FIELD(coll_hdr, path, 4, 4),
	      FIELD(coll_hdr, from, 8, 4),
	      FIELD(coll_hdr, label, 12, 4),
	      FIELD(coll_hdr, seq, 16, 4),
	      FIELD(coll_hdr, signature, 20, 4),
	      VALUE(coll_hdr_from(COLL_MSG_CTS, 3, 0xabcdef), 0x23abcdef),
	      VALUE(coll_hdr_label(0x7123, 0xabcde), 0x123abcde),
	      VALUE(COLL_PIECE_ALIGN, 64));
	CHECK(VALUE(COLL_MSG_DATA, 0), VALUE(COLL_MSG_RTS, 1), VALUE(COLL_MSG_CTS, 2),
	      VALUE(COLL_MSG_PULLED, 3), VALUE(COLL_MSG_LATE, 4), VALUE(COLL_MSG_BREAK, 5),
	      VALUE(COLL_MSG_PROBE, 6), VALUE(COLL_MSG_ALIVE, 7), VALUE(COLL_MSG_RECALL, 8),
	      VALUE(COLL_MSG_RECALLED, 9));
	CHECK(SIZE(coll_offer, 32),
	      FIELD(coll_offer, address, 0, 8),
	      FIELD(coll_offer, generation, 8, 8),
	      FIELD(coll_offer, heap_inode, 16, 8),
	      FIELD(coll_offer, heap_fd, 24, 8),
	      SIZE(coll_cts, 16),
	      FIELD(coll_cts, cookie, 0, 8),
	      FIELD(coll_cts, pulled, 8, 4),
	      FIELD(coll_cts, cannot_pull, 12, 4));
}

Test(layout, a_fault_is_that_of_this_wire_version)
{
	CHECK(SIZE(coll_fault, 120),
	      FIELD(coll_fault, cause, 0, 4),
	      FIELD(coll_fault, reporter, 4, 4),
	      FIELD(coll_fault, detail, 8, 4),
	      FIELD(coll_fault, count, 12, 4),
	      FIELD(coll_fault, ranks, 16, 64),
	      FIELD(coll_fault, seq, 80, 4),
	      FIELD(coll_fault, of_pair, 84, 4),
	      FIELD(coll_fault, calls, 88, 32));
	CHECK(VALUE(COLL_CAUSE_MISMATCH, 1), VALUE(COLL_CAUSE_DEAD, 2), VALUE(COLL_CAUSE_SILENT, 3),
	      VALUE(COLL_CAUSE_STALLED, 4), VALUE(COLL_CAUSE_ABORTED, 5),
	      VALUE(COLL_CAUSE_CLOSED, 6), VALUE(COLL_CAUSE_MEMORY, 7), VALUE(COLL_CAUSE_LOWER, 8),
	      VALUE(COLL_CAUSE_MALFORMED, 9), VALUE(COLL_CAUSE_SETTINGS, 10),
	      VALUE(COLL_CAUSE_VERSION, 11), VALUE(COLL_CAUSE_GIVEN_UP, 12),
	      VALUE(COLL_CAUSE_EXCLUDED, 13), VALUE(COLL_CAUSE_OVERTAKEN, 14),
	      VALUE(COLL_CAUSE_LOCKED_MEMORY, 15), VALUE(COLL_CAUSE_DESCRIPTORS, 16),
	      VALUE(COLL_CAUSE_FILE_SIZE, 17));
}

Test(layout, join_messages_are_those_of_this_wire_version)
{
	CHECK(VALUE(COLL_JOIN_END, 0x5a),
	      SIZE(coll_join_hdr, 80),
	      FIELD(coll_join_hdr, key, 0, 8),
	      FIELD(coll_join_hdr, sender, 8, 8),
	      FIELD(coll_join_hdr, version, 16, 2),
	      FIELD(coll_join_hdr, kind, 18, 1),
	      FIELD(coll_join_hdr, exchange, 19, 1),
	      FIELD(coll_join_hdr, round, 20, 4),
	      FIELD(coll_join_hdr, offset, 24, 4),
	      FIELD(coll_join_hdr, len, 28, 4),
	      FIELD(coll_join_hdr, rank, 32, 4),
	      FIELD(coll_join_hdr, mark.handle, 36, 4),
	      FIELD(coll_join_hdr, mark.number, 40, 4),
	      FIELD(coll_join_hdr, mark.incarnation, 44, 4),
	      FIELD(coll_join_hdr, since, 48, 4),
	      FIELD(coll_join_hdr, anchor, 52, 12),
	      FIELD(coll_join_hdr, after_anchor, 64, 4),
	      FIELD(coll_join_hdr, incarnation, 68, 4),
	      FIELD(coll_join_hdr, epoch, 72, 4),
	      FIELD(coll_join_hdr, retry, 76, 4));
	CHECK(SIZE(coll_split_record, 20), VALUE(COLL_LABEL_SPLIT, 1),
	      FIELD(coll_split_record, color, 0, 4),
	      FIELD(coll_split_record, key, 4, 4),
	      FIELD(coll_split_record, rank, 8, 4),
	      FIELD(coll_split_record, handle, 12, 4),
	      FIELD(coll_split_record, oversubscribed, 16, 4));
	CHECK(SIZE(coll_process_info, 280),
	      FIELD(coll_process_info, settings, 0, 8),
	      FIELD(coll_process_info, place.host, 8, 8),
	      FIELD(coll_process_info, place.network, 16, 8),
	      FIELD(coll_process_info, place.user, 24, 8),
	      FIELD(coll_process_info, place.label, 32, 8),
	      FIELD(coll_process_info, shm_id, 40, 8),
	      FIELD(coll_process_info, cpus.affinity, 48, 128),
	      FIELD(coll_process_info, cpus.cgroup, 176, 8),
	      FIELD(coll_process_info, cpus.millicores, 184, 8),
	      FIELD(coll_process_info, mark, 192, 12),
	      FIELD(coll_process_info, pid, 204, 4),
	      FIELD(coll_process_info, host, 208, 64),
	      FIELD(coll_process_info, nics, 272, 4));
	CHECK(SIZE(coll_segment_record, 24),
	      FIELD(coll_segment_record, segment, 0, 8),
	      FIELD(coll_segment_record, failed, 8, 1),
	      FIELD(coll_segment_record, oversubscribed, 9, 1),
	      FIELD(coll_segment_record, is_new, 10, 1),
	      FIELD(coll_segment_record, rounds, 11, 1),
	      FIELD(coll_segment_record, locality, 12, 6));
	CHECK(VALUE(COLL_JOIN_RECORDS, 0), VALUE(COLL_JOIN_ABORT, 1), VALUE(COLL_JOIN_PROBE, 2),
	      VALUE(COLL_JOIN_ALIVE, 3), VALUE(COLL_JOIN_FAILED, 4),
	      VALUE(COLL_JOIN_REFUSED, 5), VALUE(COLL_JOIN_EPOCH, 6), VALUE(COLL_JOIN_NEWS, 7),
	      VALUE(COLL_STEP_INFO, 0), VALUE(COLL_STEP_SEGMENTS, 1),
	      VALUE(COLL_STEP_ADDRESSES, 2));
}

Test(layout, tags_and_addresses_are_those_of_this_wire_version)
{
	const struct coll_hdr hdr = { .handle = 0xabcde, .from = 0x123, .seq = 0x7456,
				      .label = coll_hdr_label(0x7, 0x89) };

	CHECK(VALUE(coll_frame_direct_tag(0x40), 0x81),
	      VALUE(coll_frame_short_tag(&hdr, 0x15),
		    2 | 0xabcdeULL << 43 | 0x0123789ULL << 12 | 0x15 << 7),
	      VALUE(coll_frame_piece_tag(UINT32_MAX), 0x3ffffffULL << 22),
	      SIZE(coll_ofi_address, 16),
	      FIELD(coll_ofi_address, slot_size, 0, 4),
	      FIELD(coll_ofi_address, incarnation, 4, 4),
	      FIELD(coll_ofi_address, owner, 8, 8),
	      VALUE(COLL_TAG_RECEIPT, 4), VALUE(COLL_TAG_RETURN_ADDRESS, 0x80),
	      VALUE(COLL_TAG_ECHO_SHIFT, 3), VALUE(COLL_TAG_MARK_SHIFT, 5),
	      VALUE(COLL_TAG_PADDING_SHIFT, 9), VALUE(coll_frame_batch_tag(3), 0xc00100),
	      SIZE(coll_batch_record, 32),
	      FIELD(coll_batch_record, hdr, 0, 24),
	      FIELD(coll_batch_record, len, 24, 8));
}

Test(layout, shared_memory_is_that_of_this_wire_version)
{
	CHECK(SIZE(coll_record, 128),
	      FIELD(coll_record, stamp, 0, 4),
	      FIELD(coll_record, type, 4, 2),
	      FIELD(coll_record, inline_len, 6, 2),
	      FIELD(coll_record, hdr, 8, 24),
	      FIELD(coll_record, data, 32, 96),
	      FIELD(coll_record, piece.offset, 32, 4),
	      FIELD(coll_record, piece.len, 36, 4),
	      FIELD(coll_record, piece.at, 40, 4),
	      VALUE(COLL_RECORD_INLINE, 0), VALUE(COLL_RECORD_BUFFER, 1),
	      VALUE(COLL_RECORD_CHUNK, 2), VALUE(COLL_RECORD_SAMPLE, 3));
	CHECK(SIZE(coll_segment_head, 128),
	      FIELD(coll_segment_head, id, 0, 8),
	      FIELD(coll_segment_head, version, 8, 4),
	      FIELD(coll_segment_head, members, 12, 4),
	      SIZE(coll_shm_entry, 128),
	      FIELD(coll_shm_entry, id, 0, 8),
	      FIELD(coll_shm_entry, id_address, 8, 8),
	      FIELD(coll_shm_entry, generation, 16, 8),
	      FIELD(coll_shm_entry, presence, 24, 4),
	      FIELD(coll_shm_entry, heartbeat, 28, 4),
	      FIELD(coll_shm_entry, sleep, 32, 4),
	      VALUE(COLL_ABSENT, 0), VALUE(COLL_PRESENT, 1), VALUE(COLL_DETACHED, 2),
	      VALUE(COLL_ENDED, 3), VALUE(COLL_WANTS_ROOM, 1));
	CHECK(SIZE(coll_channel, 128),
	      FIELD(coll_channel, progress, 0, 8),
	      FIELD(coll_channel, sample_cost, 8, 4),
	      VALUE(COLL_CHUNK_SIZE, 32768), VALUE(COLL_CHUNKS, 192),
	      VALUE(coll_geometry_of(2).records, 256), VALUE(coll_geometry_of(2).size, 13042176),
	      VALUE(coll_geometry_of(128).records, 32),
	      VALUE(coll_geometry_of(128).size, 1008795648));
}
/* clang-format on */
