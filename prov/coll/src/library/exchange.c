/* SPDX-License-Identifier: BSD-2-Clause */
/* Posts each block of an exchange on its pair. */
#include "library/exchange.h"

#include "engine/engine.h"
#include "engine/executor.h"
#include "engine/failure.h"
#include "engine/unexpected.h"
#include "library/error.h"
#include "library/instance.h"
#include "library/progress.h"
#include "library/request.h"

/* The blocks of one direction. */
struct side {
	bool sends;
	const int *ranks;
	int count;
	char *base;
	const struct ofi_coll_buffer *buffer;
	size_t equal_count, element_size;
};

static size_t length_of(const struct side *side, int block)
{
	return side->buffer->counts ? side->buffer->counts[block] : side->equal_count;
}

static size_t offset_of(const struct side *side, int block)
{
	return side->buffer->offsets ? side->buffer->offsets[block] : block * side->equal_count;
}

static char *address_of(const struct side *side, int block)
{
	return (char *) ((uintptr_t) side->base + offset_of(side, block) * side->element_size);
}

static int refuse(const char *reason)
{
	return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_DATA, "exchange: %s", reason);
}

static int check_side(const struct side *side, int size)
{
	size_t most = (1ULL << COLL_PACKED_SHIFT) / side->element_size;

	if (side->count < 0 || (side->count && !side->ranks) ||
	    !side->buffer->counts != !side->buffer->offsets)
		return refuse("an array is NULL, or its length is negative");
	for (int i = 0; i < side->count; i++) {
		if (side->ranks[i] >= size)
			return refuse("a rank is not in the communicator");
		if (side->ranks[i] < 0 || !length_of(side, i))
			continue;
		if (!address_of(side, i))
			return refuse("a buffer that this rank needs is NULL");
		if (length_of(side, i) > most || offset_of(side, i) > most - length_of(side, i))
			return refuse("a block ends past any buffer");
	}
	return 0;
}

static int next_own(const struct side *side, int block, int own)
{
	while (block < side->count && side->ranks[block] != own)
		block++;
	return block;
}

/* The n-th block that a rank sends to itself is the n-th that it receives from itself. */
static int pass_own_blocks(const struct side *in, const struct side *out, int own,
			   const struct ofi_coll_packer *packers, bool only_check)
{
	int from = next_own(in, 0, own), to = next_own(out, 0, own);

	for (; from < in->count && to < out->count && length_of(in, from) == length_of(out, to);
	     from = next_own(in, from + 1, own), to = next_own(out, to + 1, own)) {
		if (!only_check)
			coll_packed_copy(packers, address_of(out, to), address_of(in, from),
					 length_of(in, from) * in->element_size);
	}
	return from < in->count || to < out->count
		       ? refuse("a rank must receive what it sends to itself in the same call")
		       : 0;
}

static int find_pair(struct ofi_coll_comm *comm, bool sends, int rank, int tag,
		     struct ofi_coll_comm **pair)
{
	uint64_t key = (uint64_t) tag << 32 | (uint64_t) rank << 1 | sends;
	int own = (int) coll_group_rank(&comm->membership.group), ret;

	*pair = COLL_HASH_FIND(comm->pairs, key);
	if (*pair)
		return 0;
	ret = coll_comm_subset(comm, (int[]){ sends ? own : rank, sends ? rank : own }, 2,
			       coll_subset_name(COLL_FOR_PAIR, tag), pair);
	if (ret)
		return ret;
	(*pair)->key = key;
	(*pair)->membership.group.is_pair = true;
	HASH_ADD(hh, comm->pairs, key, sizeof(key), *pair);
	if (!(*pair)->hh.tbl) {
		coll_comm_destroy(*pair);
		return -FI_ENOMEM;
	}
	coll_comm_make_dependent(*pair, comm);
	return 0;
}

static int post_side(struct ofi_coll_comm *comm, const struct side *side, int tag,
		     const struct ofi_coll_packer *packers, struct ofi_coll_request *request)
{
	int own = (int) coll_group_rank(&comm->membership.group), ret = 0;

	for (int i = 0; !ret && i < side->count; i++) {
		struct coll_desc desc = { .what = { FI_COLL_BROADCAST, FI_UINT8, 0, 0 },
					  .result = address_of(side, i),
					  .count = length_of(side, i) * side->element_size,
					  .packers = packers };
		struct ofi_coll_comm *pair;

		if (side->ranks[i] >= 0 && side->ranks[i] != own)
			ret = find_pair(comm, side->sends, side->ranks[i], tag, &pair)
				      ?: coll_part_post(pair, desc, NULL, request);
	}
	return ret;
}

/* Once a block is on its way, a lack of memory for the next can only break the communicator. */
int coll_exchange_post(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
		       const struct coll_desc *desc, struct ofi_coll_request *request)
{
	const struct ofi_coll_neighbors *neighbors = call->neighbors;
	struct coll_group *group = &comm->membership.group;
	size_t size = coll_datatype_size((enum fi_datatype) call->datatype);
	int own = (int) coll_group_rank(group), ranks = (int) coll_group_size(group), ret;
	struct side in, out;

	if (!neighbors || neighbors->tag < 0 || !size)
		return refuse("it has no neighbors, a negative tag or no known datatype");
	in = (struct side){ true,
			    neighbors->destinations,
			    neighbors->destination_count,
			    (char *) desc->input,
			    &call->input,
			    call->count,
			    size };
	out = (struct side){ false,	   neighbors->sources, neighbors->source_count,
			     desc->result, &call->result,      call->count,
			     size };
	ret = check_side(&in, ranks) ?: check_side(&out, ranks) ?: pass_own_blocks(&in, &out, own, NULL, true);
	if (ret)
		return ret;
	/* Between nodes, sends to a rank that is already awaited are held, and then travel
	 * together. */
	ret = post_side(comm, group->remote ? &out : &in, neighbors->tag, desc->packers, request)
		      ?: post_side(comm, group->remote ? &in : &out, neighbors->tag, desc->packers,
				   request);
	if (group->remote)
		coll_engine_progress(group->engine);
	pass_own_blocks(&in, &out, own, request->packers, false);
	if (ret) {
		coll_request_fail(request, ret, "out of memory");
		coll_group_fail(group, group->seq, ret, own);
		coll_executor_run_all(group->engine);
	}
	coll_request_count_down(request);
	return 0;
}

static bool has_unmatched_send(struct coll_group *pair)
{
	uint32_t seq = pair->seq + pair->outstanding;
	const struct coll_unexpected *message = *coll_unexpected_bucket(pair, seq);

	while (message && message->hdr.seq != seq)
		message = message->next;
	return message;
}

static int probe(struct ofi_coll_comm *comm, int tag, int *found)
{
	struct coll_group *group = &comm->membership.group;
	int own = (int) coll_group_rank(group);
	bool has_senders = false;

	for (int rank = 0; rank < (int) coll_group_size(group); rank++) {
		struct ofi_coll_comm *pair;
		int ret = rank == own ? 0 : find_pair(comm, false, rank, tag, &pair);

		if (ret)
			return coll_error_from_core(ret);
		if (rank == own)
			continue;
		if (has_unmatched_send(&pair->membership.group)) {
			*found = rank;
			return 0;
		}
		has_senders |= !group->members[rank].peer->gone;
		coll_peer_await(group->members[rank].peer);
	}
	if (coll_group_is_broken(group))
		return coll_error_set(ECANCELED, "probe: the communicator is broken");
	return has_senders ? 0 : coll_error_set(ECONNRESET, "probe: no other rank is left");
}

int ofi_coll_probe(struct ofi_coll_comm *comm, int tag, int *rank)
{
	int ret;

	if (!comm || !rank || tag < 0)
		return coll_error_set(EINVAL, "probe: a pointer is NULL, or the tag is negative");
	*rank = OFI_COLL_ANY_RANK;
	coll_library_poll(comm->library);
	coll_library_enter(comm->library);
	ret = probe(comm, tag, rank);
	coll_library_leave(comm->library);
	return ret;
}
