/* SPDX-License-Identifier: BSD-2-Clause */
/* One buffer of a call as the library sees it: bytes in place, behind a packer, or in a copy. */
#ifndef COLL_MPI_SIDE_H
#define COLL_MPI_SIDE_H

#include "types.h"

/* A side with varying blocks borrows this many arrays, each with an entry for each block. */
#define COLL_MPI_SIDE_ARRAYS 4

struct coll_mpi_side {
	char *user;
	char *data;    /* what the library gets */
	size_t bytes;  /* from data to the end of the last block */
	size_t block;  /* the bytes in each of equal blocks */
	size_t blocks; /* 0 for a side that this rank does not have */
	/* Of varying blocks, in bytes; else counts is NULL. */
	size_t *counts;
	size_t *offsets;   /* from data */
	ptrdiff_t *places; /* from user */
	/* Of a w form: each block's, or NULL where it is dense. It holds them. */
	struct coll_mpi_layout **layouts;
	bool lacks_layout;
	void *copy; /* owned */
	/* It takes the place of data, if it has a context. */
	struct ofi_coll_packer packer;
	struct coll_mpi_type type; /* it holds the layout */
};

/* These two describe the user's buffer, once type is set. */
static inline void coll_mpi_side_equal(struct coll_mpi_side *side, const void *base,
				       size_t elements, size_t blocks)
{
	side->user = side->data = (char *) base;
	side->block = elements * side->type.size;
	side->blocks = blocks;
	side->bytes = side->block * blocks;
}

/* False if the counts are missing or negative, or a datatype is not valid. */
bool coll_mpi_side_varying(struct coll_mpi_side *side, const struct coll_mpi_buffer *buffer,
			   size_t blocks, size_t *arrays);

/* The same in one pass, for one dense type. False for a negative place too. */
static inline bool coll_mpi_side_varying_plain(struct coll_mpi_side *side,
					       const struct coll_mpi_buffer *buffer, size_t blocks,
					       size_t *arrays)
{
	size_t size = side->type.size, end = 0;

	if (!buffer->counts.entries || !buffer->displs.entries)
		return false;
	side->counts = arrays;
	side->offsets = arrays + blocks;
	for (size_t i = 0; i < blocks; i++) {
		int64_t count = coll_mpi_entry(buffer->counts, i),
			place = count ? coll_mpi_entry(buffer->displs, i) : 0;
		size_t bytes = count * size, offset = place * size;

		if ((count | place) < 0)
			return false;
		side->counts[i] = bytes;
		side->offsets[i] = offset;
		end = offset + bytes > end ? offset + bytes : end;
	}
	side->user = side->data = (char *) buffer->base;
	side->blocks = blocks;
	side->bytes = end;
	return true;
}

static inline size_t coll_mpi_side_count(const struct coll_mpi_side *side, size_t block)
{
	return side->counts ? side->counts[block] : side->block;
}

static inline char *coll_mpi_side_block(const struct coll_mpi_side *side, size_t block)
{
	return side->data + (side->counts ? side->offsets[block] : block * side->block);
}

static inline bool coll_mpi_sides_overlap(const struct coll_mpi_side *a,
					  const struct coll_mpi_side *b)
{
	return (uintptr_t) a->data < (uintptr_t) b->data + b->bytes &&
	       (uintptr_t) b->data < (uintptr_t) a->data + a->bytes;
}

/* Whether a packer can take it piece by piece. */
static inline bool coll_mpi_side_has_layout(const struct coll_mpi_side *side)
{
	return !side->type.dense && (side->type.layout || side->layouts);
}

void coll_mpi_side_use_packer(struct coll_mpi_side *side);
/* Makes `own` one block of a side with a packer. What is unpacked to it is dropped. */
void coll_mpi_side_view(struct coll_mpi_side *own, const struct coll_mpi_side *side, size_t block);
void coll_mpi_side_release(struct coll_mpi_side *side);

/* Points data at a new copy, not yet filled. Returns NULL, or why it cannot. */
const char *coll_mpi_side_stage(struct coll_mpi_side *side);

/* Between the user's buffer and data. */
void coll_mpi_side_pack(const struct coll_mpi_side *side, size_t first, size_t blocks);
void coll_mpi_side_unpack(const struct coll_mpi_side *side);

void coll_mpi_pack(const struct coll_mpi_type *type, const char *user, char *packed, size_t bytes);
void coll_mpi_unpack(const struct coll_mpi_type *type, const char *packed, char *user,
		     size_t bytes);

#endif /* COLL_MPI_SIDE_H */
