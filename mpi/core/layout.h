/* SPDX-License-Identifier: BSD-2-Clause */
/* Where the bytes of a datatype lie, as nested loops and lists that can be entered at any byte. */
#ifndef COLL_MPI_LAYOUT_H
#define COLL_MPI_LAYOUT_H

#include <stddef.h>

#include "core.h"

/* A list of `count` parts; or a loop of `count` steps over one part, or with none over a run of
 * bytes. */
struct coll_mpi_node {
	ptrdiff_t place, stride;
	/* Its packed bytes, those of one step, and those before it in its list. */
	size_t size, step, start;
	size_t count;
	const struct coll_mpi_node *parts;
	bool is_list;
};

struct coll_mpi_layout {
	_Atomic int64_t references;
	struct coll_mpi_node root;
	ptrdiff_t extent;
	/* What its nodes were allocated in; and that an allocation has failed. */
	struct coll_mpi_nodes *allocations;
	bool is_incomplete;
};

/* With one reference; or NULL. */
struct coll_mpi_layout *coll_mpi_layout_create(void);
/* Both take NULL. */
void coll_mpi_layout_hold(struct coll_mpi_layout *layout);
void coll_mpi_layout_release(struct coll_mpi_layout *layout);

struct coll_mpi_node coll_mpi_node_run(ptrdiff_t place, size_t bytes);
struct coll_mpi_node coll_mpi_node_loop(struct coll_mpi_layout *layout, struct coll_mpi_node part,
					size_t count, ptrdiff_t stride);
/* Room for the parts of a list; or NULL. */
struct coll_mpi_node *coll_mpi_nodes(struct coll_mpi_layout *layout, size_t count);
struct coll_mpi_node coll_mpi_node_list(struct coll_mpi_node *parts, size_t count);

/* Whether an array of it is its own packed form. */
bool coll_mpi_layout_is_dense(const struct coll_mpi_layout *layout);
/* Packs or unpacks `len` bytes of an array of it, from `offset` in the packed form. */
void coll_mpi_layout_copy(const struct coll_mpi_layout *layout, char *user, size_t offset,
			  char *packed, size_t len, bool pack);

#endif /* COLL_MPI_LAYOUT_H */
