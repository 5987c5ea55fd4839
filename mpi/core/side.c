/* SPDX-License-Identifier: BSD-2-Clause */
/* Lays out varying blocks, and packs and unpacks what the provider cannot use in place. */
#include "side.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* In integers, since MPI_BOTTOM is a null pointer. */
static char *displaced(char *base, ptrdiff_t bytes)
{
	return (char *) ((uintptr_t) base + bytes);
}

bool coll_mpi_side_varying(struct coll_mpi_side *side, const void *base, const int *counts,
			   const int *displs, size_t blocks, size_t *arrays)
{
	ptrdiff_t low = PTRDIFF_MAX, high = PTRDIFF_MIN;

	if (!counts || !displs)
		return false;
	side->blocks = blocks;
	side->counts = arrays;
	side->offsets = arrays + blocks;
	side->places = (ptrdiff_t *) (arrays + 2 * blocks);
	for (size_t i = 0; i < blocks; i++) {
		ptrdiff_t place = displs[i] * side->type.extent;
		ptrdiff_t bytes = counts[i] * (ptrdiff_t) side->type.size;

		if (counts[i] < 0)
			return false;
		side->counts[i] = bytes;
		side->places[i] = place;
		low = bytes && place < low ? place : low;
		high = bytes && place + bytes > high ? place + bytes : high;
	}
	if (low > high)
		low = high = 0;
	/* Displacements may be negative, and the provider's offsets may not. */
	for (size_t i = 0; i < blocks; i++)
		side->offsets[i] = side->counts[i] ? side->places[i] - low : 0;
	side->user = (char *) base;
	side->data = displaced(side->user, low);
	side->bytes = high - low;
	return true;
}

const char *coll_mpi_side_stage(struct coll_mpi_side *side)
{
	if (!side->type.dense && side->type.size > INT_MAX)
		return "one element of the datatype holds 2 GiB or more, and cannot be packed";
	if (side->counts) {
		side->bytes = 0;
		for (size_t i = 0; i < side->blocks; i++) {
			side->offsets[i] = side->bytes;
			side->bytes += side->counts[i];
		}
	}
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
	else if (!type->dense)
		convert(type, (char *) user, packed, bytes, true);
	else if (bytes)
		memcpy(packed, user, bytes);
}

void coll_mpi_unpack(const struct coll_mpi_type *type, const char *packed, char *user, size_t bytes)
{
	if (type->padded_value)
		copy_pairs(type, user, packed, bytes);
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

void coll_mpi_side_pack(const struct coll_mpi_side *side, size_t first, size_t blocks)
{
	for (size_t i = first; i < first + blocks; i++)
		coll_mpi_pack(&side->type, user_block(side, i), coll_mpi_side_block(side, i),
			      coll_mpi_side_count(side, i));
}

void coll_mpi_side_unpack(const struct coll_mpi_side *side)
{
	for (size_t i = 0; i < side->blocks; i++)
		coll_mpi_unpack(&side->type, coll_mpi_side_block(side, i), user_block(side, i),
				coll_mpi_side_count(side, i));
}
