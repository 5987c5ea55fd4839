/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Translates an MPI call into an op. Inline, so that each entry point keeps only its own case.
 *
 * A valid call is declined only for what all ranks must pass alike: a reduction's operation and
 * datatype. Everything else moves as bytes, since ranks may describe them differently. An invalid
 * call is declined so that MPI reports it.
 *
 * With the constant plain set, translation neither calls MPI nor allocates, and gives up on a call
 * that would need either. run.h says why.
 */
#ifndef COLL_MPI_PREPARE_H
#define COLL_MPI_PREPARE_H

#include <stdlib.h>

#include "decode.h"
#include "user_op.h"

enum blocks {
	OWN,	 /* this rank's block alone */
	EQUAL,	 /* one for each rank */
	VARYING, /* one for each rank, with counts and displacements */
};

enum owner {
	ALL,
	ROOT,
	OTHERS,
};

static const struct shape {
	uint8_t send, sender, recv, receiver;
	bool reduces;
} shapes[] = {
	[OFI_COLL_BROADCAST] = { OWN, ROOT, OWN, OTHERS, false },
	[OFI_COLL_ALLGATHER] = { OWN, ALL, EQUAL, ALL, false },
	[OFI_COLL_ALLGATHERV] = { OWN, ALL, VARYING, ALL, false },
	[OFI_COLL_GATHER] = { OWN, ALL, EQUAL, ROOT, false },
	[OFI_COLL_GATHERV] = { OWN, ALL, VARYING, ROOT, false },
	[OFI_COLL_SCATTER] = { EQUAL, ROOT, OWN, ALL, false },
	[OFI_COLL_SCATTERV] = { VARYING, ROOT, OWN, ALL, false },
	[OFI_COLL_ALLTOALL] = { EQUAL, ALL, EQUAL, ALL, false },
	[OFI_COLL_ALLTOALLV] = { VARYING, ALL, VARYING, ALL, false },
	[OFI_COLL_REDUCE] = { OWN, ALL, OWN, ROOT, true },
	[OFI_COLL_ALLREDUCE] = { OWN, ALL, OWN, ALL, true },
	[OFI_COLL_SCAN] = { OWN, ALL, OWN, ALL, true },
	[OFI_COLL_EXSCAN] = { OWN, ALL, OWN, ALL, true },
	[OFI_COLL_REDUCE_SCATTER] = { EQUAL, ALL, OWN, ALL, true },
	[OFI_COLL_REDUCE_SCATTERV] = { VARYING, ALL, OWN, ALL, true },
};

static inline bool takes_part(enum owner owner, bool is_root)
{
	return owner == ALL || (owner == ROOT) == is_root;
}

static inline void clear_side(struct coll_mpi_side *side)
{
	side->user = side->data = side->copy = NULL;
	side->counts = side->offsets = NULL;
	side->layouts = NULL;
	side->lacks_layout = false;
	side->type.layout = NULL;
	side->packer.context = NULL;
	side->bytes = side->block = side->blocks = 0;
}

static inline bool is_addressable(const struct coll_mpi_side *side)
{
	return side->user != MPI_IN_PLACE && (side->data || !side->bytes || !side->type.dense);
}

static inline bool find_type(bool plain, MPI_Datatype handle, struct coll_mpi_type *type)
{
	if (!plain)
		return coll_mpi_type_find(handle, type);
	*type = *coll_mpi_type_slot(handle);
	return type->dense;
}

/* MPICH lets a rank with no data pass no datatype. Under Open MPI that is an error. */
static inline bool needs_no_type(const struct coll_mpi_buffer *buffer, int blocks)
{
#ifdef OPEN_MPI
	return false;
#else
	for (int i = 0; buffer->type == MPI_DATATYPE_NULL && buffer->counts.entries && i < blocks;
	     i++) {
		if (coll_mpi_entry(buffer->counts, i))
			return false;
	}
	return buffer->type == MPI_DATATYPE_NULL && !buffer->count;
#endif
}

static inline bool describe(bool plain, struct coll_mpi_side *side,
			    const struct coll_mpi_buffer *buffer, enum blocks blocks, int size,
			    size_t *arrays)
{
	bool in_bytes = !plain && (buffer->has_types || needs_no_type(buffer, size));

	if (buffer->count < 0 || (plain && buffer->has_types) ||
	    !find_type(plain, in_bytes ? MPI_BYTE : buffer->type, &side->type))
		return false;
	if (blocks != VARYING)
		coll_mpi_side_equal(side, buffer->base, buffer->count, blocks == OWN ? 1 : size);
	else if (plain ? !coll_mpi_side_varying_plain(side, buffer, size, arrays)
		       : !coll_mpi_side_varying(side, buffer, size, arrays))
		return false;
	return is_addressable(side);
}

/*
 * A side with gaps gets a packer, but in a reduction a copy. So does an input that the library
 * would find in the way of the result.
 */
static inline void stage(struct coll_mpi_op *op, bool plain, bool may_pack, bool same_buffer)
{
	struct coll_mpi_side *send = &op->send, *recv = &op->recv;

	if (plain) {
		if (send->bytes && coll_mpi_sides_overlap(send, recv))
			op->refusal = "the input overlaps the result";
		return;
	}
	if (send->lacks_layout || recv->lacks_layout) {
		op->refusal = "a block's datatype could not be decoded";
		return;
	}
	if (recv->bytes && may_pack && coll_mpi_side_has_layout(recv)) {
		coll_mpi_side_use_packer(recv);
	} else if (recv->bytes && !recv->type.dense) {
		op->refusal = op->refusal ?: coll_mpi_side_stage(recv);
		op->unpack = true;
	}
	if (send->bytes && may_pack && !same_buffer && coll_mpi_side_has_layout(send)) {
		coll_mpi_side_use_packer(send);
	} else if (send->bytes &&
		   (!send->type.dense || (op->kind != OFI_COLL_EXCHANGE && !recv->packer.context &&
					  coll_mpi_sides_overlap(send, recv)))) {
		op->refusal = op->refusal ?: coll_mpi_side_stage(send);
		if (!op->refusal)
			coll_mpi_side_pack(send, 0, send->blocks);
	}
}

/* MPI_IN_PLACE: the missing side is this rank's block of the other. */
static inline void use_own_block(struct coll_mpi_op *op, bool plain, int rank)
{
	if (op->refusal || !op->count)
		return;
	if (!plain && (op->send.packer.context || op->recv.packer.context)) {
		if (op->send.blocks)
			coll_mpi_side_view(&op->recv, &op->send, rank);
		else
			coll_mpi_side_view(&op->send, &op->recv, rank);
		return;
	}
	if (op->send.blocks) {
		op->recv.data = coll_mpi_side_block(&op->send, rank);
		return;
	}
	op->send.data = coll_mpi_side_block(&op->recv, rank);
	if (!plain && op->unpack)
		coll_mpi_side_pack(&op->recv, rank, 1);
}

static inline bool prepare_move(struct coll_mpi_op *op, bool plain,
				const struct coll_mpi_call *call, int rank, int size)
{
	const struct shape *shape = &shapes[call->kind];
	struct coll_mpi_buffer send = call->send, recv = call->recv;
	bool sends = takes_part(shape->sender, rank == call->root);
	bool receives = takes_part(shape->receiver, rank == call->root);
	bool both = sends && receives;

	if (both && send.base == MPI_IN_PLACE && shape->send == shape->recv)
		send = recv;
	else if (both && send.base == MPI_IN_PLACE && shape->send == OWN)
		sends = false;
	else if (both && recv.base == MPI_IN_PLACE && shape->recv == OWN)
		receives = false;
	if (sends && !describe(plain, &op->send, &send, shape->send, size, op->arrays))
		return false;
	if (receives &&
	    !describe(plain, &op->recv, &recv, shape->recv, size,
		      op->send.counts ? op->arrays + COLL_MPI_SIDE_ARRAYS * size : op->arrays))
		return false;

	op->count =
		sends ? coll_mpi_side_count(&op->send, rank) : coll_mpi_side_count(&op->recv, rank);
	if (sends && receives && op->count != coll_mpi_side_count(&op->recv, rank))
		op->refusal = "the send and receive counts describe blocks of different sizes";
	else if (call->kind == OFI_COLL_ALLGATHERV)
		op->empty = !op->recv.bytes;
	else
		op->empty = !op->count && !coll_mpi_kind_varies(call->kind);
	stage(op, plain, true, call->send.base == MPI_IN_PLACE);
	if (both && sends != receives)
		use_own_block(op, plain, rank);
	return true;
}

static inline bool translate_operation(struct coll_mpi_op *op, bool plain, MPI_Op handle,
				       struct coll_mpi_type *type)
{
	const struct coll_mpi_operation *operation = coll_mpi_operation_find(handle);

	if (operation && !(operation->family & type->families))
		return false;
	if (plain && (!operation || type->kernel != COLL_MPI_DIRECT_KERNEL))
		return false;
	if (operation && type->kernel == COLL_MPI_PADDED_KERNEL) {
		type->padded_value = type->size - sizeof(int);
		type->size = type->extent;
	} else if (!operation || type->kernel == COLL_MPI_NO_KERNEL) {
		op->by_mpi = true;
		op->user.memory = NULL;
		return type->size <= COLL_MPI_MAX_ELEMENT;
	}
	op->op = operation->op;
	op->datatype = type->datatype;
	return true;
}

/* The elements of a reduction's input: all of them, and those before this rank's result. */
struct input {
	size_t total, before;
};

static inline bool count_input(struct coll_mpi_op *op, const struct coll_mpi_call *call, int rank,
			       int size, struct input *input)
{
	struct coll_mpi_array counts = call->recv.counts;

	if (shapes[call->kind].send != VARYING) {
		op->count = call->recv.count;
		*input = shapes[call->kind].send == OWN
				 ? (struct input){ op->count, 0 }
				 : (struct input){ op->count * size, op->count * rank };
		return call->recv.count >= 0;
	}
	*input = (struct input){ 0 };
	for (int i = 0; i < size; i++) {
		if (!counts.entries || coll_mpi_entry(counts, i) < 0)
			return false;
		op->arrays[i] = coll_mpi_entry(counts, i);
		input->total += op->arrays[i];
		input->before += i < rank ? op->arrays[i] : 0;
	}
	op->count = op->arrays[rank];
	return true;
}

static inline bool prepare_reduction(struct coll_mpi_op *op, bool plain,
				     const struct coll_mpi_call *call, int rank, int size)
{
	struct coll_mpi_side *send = &op->send, *recv = &op->recv;
	bool has_result = takes_part(shapes[call->kind].receiver, rank == call->root);
	bool in_place = has_result && call->send.base == MPI_IN_PLACE;
	bool first_of_exscan = call->kind == OFI_COLL_EXSCAN && rank == 0;
	struct input input;

	if (!count_input(op, call, rank, size, &input))
		return false;
	/* So that a rank which passes a datatype decides as one does that need not. */
	op->empty = !input.total &&
		    needs_no_type(&(struct coll_mpi_buffer){ .type = MPI_DATATYPE_NULL }, 0);
	if (op->empty)
		return true;
	if (!find_type(plain, call->recv.type, &send->type) ||
	    !translate_operation(op, plain, call->op, &send->type))
		return false;
	recv->type = send->type;
	if (!plain)
		coll_mpi_layout_hold(recv->type.layout);
	coll_mpi_side_equal(send, in_place ? call->recv.base : call->send.base, input.total, 1);
	if (has_result && !in_place && !first_of_exscan)
		coll_mpi_side_equal(recv, call->recv.base, op->count, 1);
	if (!is_addressable(send) || (recv->blocks && !is_addressable(recv)))
		return false;

	op->empty = !send->bytes;
	if (op->empty)
		return true;
	if (!plain && op->by_mpi)
		op->refusal = coll_mpi_user_op_init(&op->user, call->op, &send->type);
	stage(op, plain, false, in_place);
	if (first_of_exscan) {
		/* It has no result, and MPI lets it pass any pointer for one. */
		recv->data = send->data;
	} else if (in_place && !op->refusal) {
		/* The library leaves the result at this rank's block; MPI wants it first. */
		coll_mpi_side_equal(recv, call->recv.base, op->count, 1);
		recv->data = send->data + input.before * send->type.size;
		op->unpack = recv->data != recv->user;
		/* And programs count on the rest of the buffer staying as it was. */
		if (!plain && op->unpack && !send->copy)
			op->refusal = coll_mpi_side_stage(recv);
	}
	return true;
}

static inline void coll_mpi_op_clear(struct coll_mpi_op *op, const struct coll_mpi_call *call)
{
	op->kind = call->kind;
	op->root = call->root;
	op->count = 0;
	op->datatype = OFI_COLL_UINT8;
	op->empty = op->unpack = op->by_mpi = false;
	op->op = OFI_COLL_SUM;
	op->refusal = NULL;
	clear_side(&op->send);
	clear_side(&op->recv);
}

/* Given arrays, fills in the rest. False declines the call, and the op still has to be finished. */
static inline bool coll_mpi_op_prepare(struct coll_mpi_op *op, bool plain,
				       const struct coll_mpi_call *call, int rank, int size)
{
	coll_mpi_op_clear(op, call);
	if (call->kind == OFI_COLL_BARRIER)
		return true;
	if (call->root < 0 || call->root >= size)
		return false;
	return shapes[call->kind].reduces ? prepare_reduction(op, plain, call, rank, size)
					  : prepare_move(op, plain, call, rank, size);
}

/* Unpacks the result of an op that succeeded, and frees what it owns. */
static inline void coll_mpi_op_finish(struct coll_mpi_op *op, int error)
{
	if (op->unpack && !error)
		coll_mpi_side_unpack(&op->recv);
	coll_mpi_side_release(&op->send);
	coll_mpi_side_release(&op->recv);
	if (op->by_mpi)
		free(op->user.memory);
}

#endif /* COLL_MPI_PREPARE_H */
