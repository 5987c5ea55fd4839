/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The library: the second front door on the core. One call of ofi_coll_init makes an instance,
 * which all communicators that come from its first share. The instance's lock guards all of it.
 */
#ifndef COLL_LIBRARY_STATE_H
#define COLL_LIBRARY_STATE_H

#include <ofi_coll.h>
#include <pthread.h>

#include "base/patience.h"
#include "group/state.h"
#include "transport/shm/mailbox.h"

#define COLL_NETWORK_NAME_MAX 64

/* How a join's messages reach a rank of the first communicator. */
struct coll_route {
	/* It has a mailbox on this node. Otherwise it has a peer. */
	bool is_near;
	struct coll_peer *peer;
};

struct coll_library {
	struct coll_context ctx;
	/* Only with OFI_COLL_THREADS. */
	pthread_mutex_t mutex;
	bool threaded, entered;
	/* Calls that have ended, and whose callbacks are due; oldest first. */
	struct ofi_coll_request *ended, **ended_end;
	/* Counts all waits' polls. Threads may lose a step. */
	_Atomic uint32_t polls;
	struct coll_patience patience;
	/* Communicators that stand for a pair or a persistent request; and when last looked at. */
	struct coll_list dependents;
	uint64_t dependents_ms;
	size_t comm_count;

	/* Its `host` points to the copy here, or is NULL. */
	struct ofi_coll_config config;
	struct ofi_coll_host host;
	/* The one that the user has named, or NULL, to be freed; and the one in use. */
	char *named_provider;
	char provider[COLL_NETWORK_NAME_MAX];
	struct coll_bootstrap_ops bootstrap;
	/* All ranks take the host as their way to other nodes. */
	bool uses_host;
	struct coll_directory directory;
	struct coll_mailbox mailbox;
	int mailbox_shortage;
	struct coll_route *routes;
	struct coll_named_groups named_groups;
};

struct ofi_coll_comm {
	struct coll_membership membership;
	struct coll_library *library;
	/* Of its making. The text is to be freed. */
	int made, error;
	char *error_text;
	uint64_t persistent_count;
	/* The groups of two that carry its sends and receives. */
	struct ofi_coll_comm *pairs;

	/* Of a dependent, which breaks with its parent; that is NULL once it is freed. */
	struct ofi_coll_comm *parent;
	struct coll_list dependent;
	uint64_t key;
	UT_hash_handle hh;
};

struct coll_persistent;

struct ofi_coll_request {
	struct coll_library *library;
	/* Set last, with release, by whichever thread sees it end. */
	int done;
	int error;
	/* Only its caller's thread runs its operation. */
	bool blocks;
	/* The engine's requests that it waits for. */
	uint32_t parts;
	ofi_coll_callback callback;
	void *context;
	/* Only with an error; to be freed. */
	char *error_text;
	struct coll_persistent *persistent;
	struct ofi_coll_request *next;
	struct ofi_coll_packer packers[2];
};

/*
 * The context of one of the engine's requests that is on a dependent, and so may have other ranks
 * than its caller's. Such a request wants no completion. Any other's is an ofi_coll_request.
 */
struct coll_part {
	struct ofi_coll_request *request;
	struct ofi_coll_comm *comm;
};

static inline struct ofi_coll_comm *coll_comm_of(struct coll_membership *membership)
{
	return coll_container(membership, struct ofi_coll_comm, membership);
}

static inline struct coll_library *coll_library_of(struct coll_context *ctx)
{
	return coll_container(ctx, struct coll_library, ctx);
}

#endif
