/* SPDX-License-Identifier: BSD-2-Clause */
/* Lays out varying blocks, and packs and unpacks what the library cannot use in place. */
#include "side.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "decode.h"

/* In integers, since MPI_BOTTOM is a null pointer. */
static char *displaced(char *base, ptrdiff_t bytes)
{
	return (char *) ((uintptr_t) base + bytes);
}

static bool place_block(struct coll_mpi_side *side, const struct coll_mpi_buffer *buffer,
			size_t block)
{
	int64_t count = coll_mpi_entry(buffer->counts, block);
	struct coll_mpi_type type = side->type;

	if (count < 0)
		return false;
	if (side->layouts && count) {
		if (!coll_mpi_type_find(buffer->types[block], &type))
			return false;
		side->lacks_layout |= !type.dense && !type.layout;
		side->layouts[block] = type.layout;
		side->type.dense &= type.dense;
	}
	side->counts[block] = count * type.size;
	side->places[block] = coll_mpi_entry(buffer->displs, block) * side->type.extent;
	return true;
}

bool coll_mpi_side_varying(struct coll_mpi_side *side, const struct coll_mpi_buffer *buffer,
			   size_t blocks, size_t *arrays)
{
	ptrdiff_t low = PTRDIFF_MAX, high = PTRDIFF_MIN;

	if (blocks && (!buffer->counts.entries || !buffer->displs.entries ||
		       (buffer->has_types && !buffer->types)))
		return false;
	side->blocks = blocks;
	side->counts = arrays;
	side->offsets = arrays + blocks;
	side->places = (ptrdiff_t *) (arrays + 2 * blocks);
	if (buffer->has_types)
		side->layouts = memset(arrays + 3 * blocks, 0, blocks * sizeof(size_t));
	for (size_t i = 0; i < blocks; i++) {
		if (!place_block(side, buffer, i))
			return false;
		if (!side->counts[i])
			continue;
		low = MIN(low, side->places[i]);
		high = MAX(high, side->places[i] + (ptrdiff_t) side->counts[i]);
	}
	if (low > high)
		low = high = 0;
	/* Displacements may be negative, and the library's offsets may not. */
	for (size_t i = 0; i < blocks; i++)
		side->offsets[i] = side->counts[i] ? side->places[i] - low : 0;
	side->user = (char *) buffer->base;
	side->data = displaced(side->user, low);
	side->bytes = high - low;
	return true;
}

static void close_gaps(struct coll_mpi_side *side)
{
	if (!side->counts)
		return;
	side->bytes = 0;
	for (size_t i = 0; i < side->blocks; i++) {
		side->offsets[i] = side->bytes;
		side->bytes += side->counts[i];
	}
}

const char *coll_mpi_side_stage(struct coll_mpi_side *side)
{
	if (!side->type.dense && !side->type.layout && side->type.size > INT_MAX)
		return "out of memory for the layout of a datatype";
	close_gaps(side);
	side->data = side->copy = malloc(side->bytes ?: 1);
	return side->copy ? NULL : "out of memory for a packed copy";
}

/* MPI_Pack counts bytes in an int, so a long buffer goes in pieces. */
static void convert(const struct coll_mpi_type *type, char *user, char *packed, size_t bytes,
		    bool pack)
{
	while (bytes) {
		int count = (int) ((bytes < INT_MAX ? bytes : INT_MAX) / type->size);
		int length = (int) (count * type->size), position = 0;

		if (pack)
			PMPI_Pack(user, count, type->handle, packed, length, &position,
				  MPI_COMM_SELF);
		else
			PMPI_Unpack(packed, length, &position, user, count, type->handle,
				    MPI_COMM_SELF);
		user = displaced(user, count * type->extent);
		packed += length;
		bytes -= length;
	}
}

static void copy_pairs(const struct coll_mpi_type *type, char *to, const char *from, size_t bytes)
{
	size_t index = roundup(type->padded_value, sizeof(int));

	for (size_t at = 0; at < bytes; at += type->size) {
		memcpy(to + at, from + at, type->padded_value);
		memcpy(to + at + index, from + at + index, sizeof(int));
	}
}

void coll_mpi_pack(const struct coll_mpi_type *type, const char *user, char *packed, size_t bytes)
{
	if (type->padded_value)
		copy_pairs(type, memset(packed, 0, bytes), user, bytes);
	else if (type->layout)
		coll_mpi_layout_copy(type->layout, (char *) user, 0, packed, bytes, true);
	else if (!type->dense)
		convert(type, (char *) user, packed, bytes, true);
	else if (bytes)
		memcpy(packed, user, bytes);
}

void coll_mpi_unpack(const struct coll_mpi_type *type, const char *packed, char *user, size_t bytes)
{
	if (type->padded_value)
		copy_pairs(type, user, packed, bytes);
	else if (type->layout)
		coll_mpi_layout_copy(type->layout, user, 0, (char *) packed, bytes, false);
	else if (!type->dense)
		convert(type, user, (char *) packed, bytes, false);
	else if (bytes)
		memmove(user, packed, bytes);
}

static char *user_block(const struct coll_mpi_side *side, size_t block)
{
	size_t elements = side->block ? side->block / side->type.size : 0;

	if (side->counts)
		return displaced(side->user, side->places[block]);
	return displaced(side->user, (ptrdiff_t) (block * elements) * side->type.extent);
}

static struct coll_mpi_layout *layout_of(const struct coll_mpi_side *side, size_t block)
{
	return side->layouts ? side->layouts[block] : side->type.layout;
}

static void copy_in_block(const struct coll_mpi_side *side, size_t block, size_t offset,
			  char *packed, size_t len, bool pack)
{
	char *user = user_block(side, block);

	if (layout_of(side, block))
		coll_mpi_layout_copy(layout_of(side, block), user, offset, packed, len, pack);
	else if (len)
		memcpy(pack ? packed : user + offset, pack ? user + offset : packed, len);
}

/* The last that starts at the offset or before. Equal blocks are one array, and so one block. */
static size_t block_at(const struct coll_mpi_side *side, size_t offset)
{
	size_t low = 0, high = side->counts ? side->blocks : 1;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(side->offsets[middle] <= offset ? &low : &high) = middle;
	}
	return low;
}

static void copy_piece(const struct coll_mpi_side *side, size_t offset, char *packed, size_t len,
		       bool pack)
{
	for (size_t done; len; offset += done, packed += done, len -= done) {
		size_t block = block_at(side, offset),
		       within = offset - (side->counts ? side->offsets[block] : 0);

		done = side->counts ? MIN(len, side->counts[block] - within) : len;
		copy_in_block(side, block, within, packed, done, pack);
	}
}

static void pack_piece(void *side, size_t offset, void *to, size_t len)
{
	copy_piece(side, offset, to, len, true);
}

static void unpack_piece(void *side, size_t offset, const void *from, size_t len)
{
	copy_piece(side, offset, (char *) from, len, false);
}

static void drop_piece(void *side, size_t offset, const void *from, size_t len)
{
}

void coll_mpi_side_use_packer(struct coll_mpi_side *side)
{
	close_gaps(side);
	side->packer = (struct ofi_coll_packer){ pack_piece, unpack_piece, side };
}

void coll_mpi_side_view(struct coll_mpi_side *own, const struct coll_mpi_side *side, size_t block)
{
	*own = (struct coll_mpi_side){ .user = user_block(side, block),
				       .type = side->type,
				       .packer = { pack_piece, drop_piece, own } };
	coll_mpi_layout_hold(own->type.layout);
}

void coll_mpi_side_release(struct coll_mpi_side *side)
{
	for (size_t i = 0; side->layouts && i < side->blocks; i++)
		coll_mpi_layout_release(side->layouts[i]);
	coll_mpi_layout_release(side->type.layout);
	free(side->copy);
}

void coll_mpi_side_pack(const struct coll_mpi_side *side, size_t first, size_t blocks)
{
	for (size_t i = first; i < first + blocks; i++) {
		char *packed = coll_mpi_side_block(side, i);

		if (side->layouts)
			copy_in_block(side, i, 0, packed, side->counts[i], true);
		else
			coll_mpi_pack(&side->type, user_block(side, i), packed,
				      coll_mpi_side_count(side, i));
	}
}

void coll_mpi_side_unpack(const struct coll_mpi_side *side)
{
	for (size_t i = 0; i < side->blocks; i++)
		coll_mpi_unpack(&side->type, coll_mpi_side_block(side, i), user_block(side, i),
				coll_mpi_side_count(side, i));
}
