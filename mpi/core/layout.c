/* SPDX-License-Identifier: BSD-2-Clause */
/* Builds nodes, joining what lies in a row, and walks them. */
#include "layout.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct coll_mpi_nodes {
	struct coll_mpi_nodes *next;
	struct coll_mpi_node nodes[];
};

struct coll_mpi_layout *coll_mpi_layout_create(void)
{
	struct coll_mpi_layout *layout = calloc(1, sizeof(*layout));

	if (layout)
		layout->references = 1;
	return layout;
}

void coll_mpi_layout_hold(struct coll_mpi_layout *layout)
{
	if (layout)
		coll_mpi_add(&layout->references, 1);
}

void coll_mpi_layout_release(struct coll_mpi_layout *layout)
{
	if (!layout || coll_mpi_add(&layout->references, -1))
		return;
	while (layout->allocations) {
		struct coll_mpi_nodes *allocation = layout->allocations;

		layout->allocations = allocation->next;
		free(allocation);
	}
	free(layout);
}

struct coll_mpi_node *coll_mpi_nodes(struct coll_mpi_layout *layout, size_t count)
{
	struct coll_mpi_nodes *allocation =
		malloc(sizeof(*allocation) + count * sizeof(*allocation->nodes));

	layout->is_incomplete |= !allocation;
	if (!allocation)
		return NULL;
	allocation->next = layout->allocations;
	layout->allocations = allocation;
	return allocation->nodes;
}

struct coll_mpi_node coll_mpi_node_run(ptrdiff_t place, size_t bytes)
{
	return (struct coll_mpi_node){ .place = place, .size = bytes, .step = bytes, .count = 1 };
}

static bool is_run(const struct coll_mpi_node *node)
{
	return !node->parts && node->count == 1;
}

/* It points to the part only if it cannot take that into itself. */
static struct coll_mpi_node loop_over(const struct coll_mpi_node *part, size_t count,
				      ptrdiff_t stride)
{
	struct coll_mpi_node loop = *part;

	if (!count || !part->size)
		return coll_mpi_node_run(0, 0);
	if (count == 1)
		return *part;
	if (is_run(part) && stride == (ptrdiff_t) part->size)
		return coll_mpi_node_run(part->place, count * part->size);
	if (is_run(part))
		loop.stride = stride;
	else if (part->is_list || stride != (ptrdiff_t) part->count * part->stride)
		loop = (struct coll_mpi_node){ .stride = stride,
					       .size = part->size,
					       .step = part->size,
					       .count = 1,
					       .parts = part };
	loop.count *= count;
	loop.size *= count;
	return loop;
}

struct coll_mpi_node coll_mpi_node_loop(struct coll_mpi_layout *layout, struct coll_mpi_node part,
					size_t count, ptrdiff_t stride)
{
	struct coll_mpi_node loop = loop_over(&part, count, stride), *kept;

	if (loop.parts != &part)
		return loop;
	kept = coll_mpi_nodes(layout, 1);
	if (kept)
		*kept = part;
	loop.parts = kept;
	return loop;
}

struct coll_mpi_node coll_mpi_node_list(struct coll_mpi_node *parts, size_t count)
{
	size_t kept = 0, size = 0;

	for (size_t i = 0; i < count; i++) {
		struct coll_mpi_node part = parts[i], *last = kept ? &parts[kept - 1] : NULL;

		part.start = size;
		size += part.size;
		if (last && is_run(last) && is_run(&part) &&
		    last->place + (ptrdiff_t) last->size == part.place)
			last->step = last->size += part.size;
		else if (part.size)
			parts[kept++] = part;
	}
	if (kept <= 1)
		return kept ? parts[0] : coll_mpi_node_run(0, 0);
	return (struct coll_mpi_node){
		.size = size, .count = kept, .parts = parts, .is_list = true
	};
}

bool coll_mpi_layout_is_dense(const struct coll_mpi_layout *layout)
{
	return is_run(&layout->root) && !layout->root.place &&
	       layout->extent == (ptrdiff_t) layout->root.size;
}

/* Addresses are integers here, since MPI_BOTTOM is a null pointer. */
static inline __attribute__((always_inline)) void copy_bytes(uintptr_t user, char *packed,
							     size_t len, bool pack)
{
	if (pack)
		memcpy(packed, (char *) user, len);
	else
		memcpy((char *) user, packed, len);
}

static inline __attribute__((always_inline)) void
copy_steps(uintptr_t user, ptrdiff_t stride, char *packed, size_t step, size_t count, bool pack)
{
	for (; count; count--, user += stride, packed += step)
		copy_bytes(user, packed, step, pack);
}

/* A run of one predefined element takes no call of memcpy. */
static inline __attribute__((always_inline)) void
copy_runs(uintptr_t user, ptrdiff_t stride, char *packed, size_t step, size_t count, bool pack)
{
	if (step == 4)
		copy_steps(user, stride, packed, 4, count, pack);
	else if (step == 8)
		copy_steps(user, stride, packed, 8, count, pack);
	else if (step == 16)
		copy_steps(user, stride, packed, 16, count, pack);
	else
		copy_steps(user, stride, packed, step, count, pack);
}

static const struct coll_mpi_node *part_at(const struct coll_mpi_node *list, size_t offset)
{
	size_t low = 0, high = offset ? list->count : 1;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(list->parts[middle].start <= offset ? &low : &high) = middle;
	}
	return &list->parts[low];
}

static void copy(const struct coll_mpi_node *node, uintptr_t user, size_t offset, char *packed,
		 size_t len, bool pack)
{
	const struct coll_mpi_node *part = node->is_list ? part_at(node, offset) : node->parts;

	user += node->place;
	if (node->is_list) {
		offset -= part->start;
	} else if (offset) {
		/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an empty node has no offset */
		user += (ptrdiff_t) (offset / node->step) * node->stride;
		offset %= node->step;
	}
	for (size_t done; len; packed += done, len -= done, offset = 0) {
		size_t steps = 1;

		done = MIN(len, (part ? part->size : node->step) - offset);
		if (part) {
			copy(part, user, offset, packed, done, pack);
		} else if (done < node->step || len == done) {
			copy_bytes(user + offset, packed, done, pack);
		} else {
			steps = len / node->step;
			done = steps * node->step;
			if (pack)
				copy_runs(user, node->stride, packed, node->step, steps, true);
			else
				copy_runs(user, node->stride, packed, node->step, steps, false);
		}
		user += (ptrdiff_t) steps * node->stride;
		if (node->is_list)
			part++;
	}
}

void coll_mpi_layout_copy(const struct coll_mpi_layout *layout, char *user, size_t offset,
			  char *packed, size_t len, bool pack)
{
	struct coll_mpi_node array;

	if (!len)
		return;
	array = loop_over(&layout->root, howmany(offset + len, layout->root.size), layout->extent);
	copy(&array, (uintptr_t) user, offset, packed, len, pack);
}
