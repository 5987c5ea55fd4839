/* SPDX-License-Identifier: BSD-2-Clause */
/* The life of an instance, and of a communicator in it. */
#ifndef COLL_LIBRARY_INSTANCE_H
#define COLL_LIBRARY_INSTANCE_H

#include "library/state.h"

/* Sets the error. Even after one, an instance that is not NULL has to be closed. */
int coll_library_open(const struct ofi_coll_config *config, struct coll_library **library);
/* It has no communicator, and is not entered. */
void coll_library_close(struct coll_library *library);

/* The rest need it entered. NULL for lack of memory. */
struct ofi_coll_comm *coll_comm_create(struct coll_library *library);
/* Cancels what is pending, and frees its pairs. */
void coll_comm_destroy(struct ofi_coll_comm *comm);
/*
 * Waits for a communicator whose making began with this outcome, and leaves the instance. If it
 * fails, it is destroyed, and the error is set.
 */
int coll_comm_await(struct coll_library *library, struct ofi_coll_comm *comm, int ret,
		    struct ofi_coll_comm **made);
/* Gives the core's error. */
int coll_comm_subset(struct ofi_coll_comm *parent, const int *ranks, int count, uint64_t name,
		     struct ofi_coll_comm **subset);
void coll_comm_make_dependent(struct ofi_coll_comm *comm, struct ofi_coll_comm *parent);

/* Keep the names that the library gives its own subsets apart from the caller's. */
enum coll_subset_use {
	COLL_FOR_CALLER,
	COLL_FOR_PAIR,
	COLL_FOR_PERSISTENT,
};

static inline uint64_t coll_subset_name(enum coll_subset_use use, uint64_t number)
{
	return coll_hash(&number, sizeof(number), use);
}

#endif
