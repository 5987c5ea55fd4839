/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Starts a first communicator on every rank or on none. Each step ends in an allgather, in which a
 * rank that has failed says why. Where libfabric is needed, rank 0 proposes its providers in turn,
 * until one opens everywhere and all ranks can join over it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "group/join.h"
#include "library/error.h"
#include "library/fabric.h"
#include "library/instance.h"
#include "library/network.h"
#include "library/progress.h"

/* An endpoint that opens may still reach nobody. */
#define TRIAL_MS 20000

struct hello {
	uint64_t id;
	struct coll_place place;
	uint8_t has_mailbox, uses_host;
};

/* What a rank tells the others after a step. Its size and first two fields never change. */
struct vote {
	int32_t version, error;
	union {
		char reason[248];
		struct hello hello;
		char provider[COLL_NETWORK_NAME_MAX];
	};
};

_Static_assert(sizeof(struct vote) == 256, "other versions must be able to read a vote");

struct start {
	const struct ofi_coll_config *config;
	struct coll_library *library;
	struct vote own, *all;
	/* By rank, those of the transport between nodes. */
	char *addresses;
	/* Why the best provider is not used, or NULL. */
	char *first_failure;
	/* How many providers have been tried; and that this attempt has got as far as one. */
	int tried;
	bool has_provider;
	/* All ranks know that this attempt has failed. */
	int failure;
};

static int allgather(struct start *start, const void *own, void *all, size_t len)
{
	const struct ofi_coll_config *config = start->config;

	if (!config->allgather(config->context, own, all, len))
		return 0;
	start->has_provider = false;
	return coll_error_set(EIO, "rank %d: the allgather callback failed", config->rank);
}

/* Ends a step that had this outcome here. Gives the error of the lowest rank that had one. */
static int vote(struct start *start, int ret)
{
	const struct ofi_coll_config *config = start->config;

	start->own.version = COLL_WIRE_VERSION;
	start->own.error = ret;
	if (ret)
		snprintf(start->own.reason, sizeof(start->own.reason), "%s", ofi_coll_error());
	ret = allgather(start, &start->own, start->all, sizeof(start->own));
	if (ret)
		return ret;
	memset(&start->own, 0, sizeof(start->own));
	for (int rank = 0; rank < config->size; rank++) {
		const struct vote *theirs = &start->all[rank];

		if (theirs->version != start->all->version)
			return coll_error_set(EINVAL,
					      "rank %d: it runs another version than rank 0", rank);
		if (theirs->error)
			return coll_error_set(theirs->error, "rank %d: %.*s", rank,
					      (int) sizeof(theirs->reason), theirs->reason);
	}
	return 0;
}

static int agree(struct start *start, int ret)
{
	return start->failure = start->failure ?: vote(start, ret);
}

/* A rank that may not have a mailbox is reached as if it were on another node. */
static int introduce(struct start *start)
{
	struct coll_library *library = start->library;
	struct hello *hello = &start->own.hello;
	int ret = -FI_EOPNOTSUPP;

	if (getrandom(&hello->id, sizeof(hello->id), 0) != sizeof(hello->id))
		return coll_error_set(errno, "getrandom: %s", strerror(errno));
	library->ctx.name = coll_name_digest(&library->directory, &hello->id);
	if (library->ctx.settings.shm)
		ret = coll_mailbox_open(&library->mailbox, library->ctx.name);
	if (coll_is_shortage(ret))
		return coll_error_set(ret, "cannot open a socket: %s", strerror(-ret));
	hello->place = library->ctx.process.place;
	hello->has_mailbox = !ret;
	hello->uses_host = library->uses_host;
	return 0;
}

/* All ranks come to the same `spans_nodes`. */
static int read_hellos(struct start *start, bool *spans_nodes)
{
	struct coll_library *library = start->library;
	const struct hello *own = &start->all[start->config->rank].hello;
	int ret = 0;

	*spans_nodes = false;
	for (int rank = 0; rank < start->config->size; rank++) {
		const struct hello *hello = &start->all[rank].hello;

		library->routes[rank].is_near =
			hello == own || (own->has_mailbox && hello->has_mailbox &&
					 !memcmp(&own->place, &hello->place, sizeof(own->place)));
		*spans_nodes |= !library->routes[rank].is_near;
		library->uses_host &= hello->uses_host;
		ret = ret ?: coll_directory_add(&library->directory, rank, &hello->id);
		if (!ret)
			coll_directory_find(&library->directory, rank)->seen = true;
	}
	coll_network_init(library);
	library->ctx.directory = &library->directory;
	return ret ? coll_error_from_core(ret) : 0;
}

static int choose_provider(struct start *start, int ret)
{
	if (!ret && !start->config->rank)
		ret = coll_fabric_propose(start->library->named_provider, start->tried,
					  start->own.provider);
	ret = agree(start, ret);
	start->has_provider = !ret;
	if (!ret)
		memcpy(start->library->provider, start->all->provider, COLL_NETWORK_NAME_MAX - 1);
	return ret;
}

/* Gives the outcome on this rank. */
static int connect_nodes(struct start *start, int ret)
{
	struct coll_context *ctx = &start->library->ctx;
	struct coll_transport **remote = &ctx->engine.transports[COLL_TRANSPORT_REMOTE];

	ret = ret ?: ctx->bootstrap->open_remote(ctx, remote);
	if (!ret) {
		free(start->addresses);
		start->addresses = calloc(start->config->size, (*remote)->address_size);
		ret = start->addresses ? 0 : -FI_ENOMEM;
	}
	return ret == -FI_ENOMEM ? coll_error_from_core(ret) : ret;
}

static int find_peers(struct start *start)
{
	struct coll_context *ctx = &start->library->ctx;
	struct coll_transport *remote = ctx->engine.transports[COLL_TRANSPORT_REMOTE];
	int ret = start->failure =
		allgather(start, remote->address, start->addresses, remote->address_size);

	if (ret)
		return ret;
	for (int rank = 0; !ret && rank < start->config->size; rank++) {
		struct coll_route *route = &start->library->routes[rank];

		if (!route->is_near)
			ret = ctx->bootstrap->remote_peer(
				remote, start->addresses + rank * remote->address_size,
				&route->peer);
	}
	return ret ? coll_error_from_core(ret) : 0;
}

/* Ranks that are all on one node need no network, and open none. */
static int find_routes(struct start *start)
{
	bool spans_nodes;
	int ret = read_hellos(start, &spans_nodes);

	if (!spans_nodes)
		return ret;
	if (!start->library->uses_host) {
		ret = choose_provider(start, ret);
		if (ret)
			return ret;
	}
	return agree(start, connect_nodes(start, ret)) ?: find_peers(start);
}

/* No rank joins unless all are ready to, since the others would wait for it. */
static int prepare_join(struct start *start, struct ofi_coll_comm **comm)
{
	struct coll_library *library = start->library;
	struct coll_set everyone = { 0 };
	int ret = 0;

	for (int rank = 0; !ret && rank < start->config->size; rank++)
		ret = coll_set_insert(&everyone, rank);
	*comm = ret ? NULL : coll_comm_create(library);
	ret = *comm ? coll_join_set(&(*comm)->membership, &library->ctx, &everyone, NULL, 0,
				    start->config->flags & OFI_COLL_REPRODUCIBLE)
		    : -FI_ENOMEM;
	coll_set_cleanup(&everyone);
	if (!ret && start->has_provider)
		(*comm)->membership.group.timeout_ms = TRIAL_MS;
	return ret ? coll_error_from_core(ret) : 0;
}

static int join(struct start *start, struct ofi_coll_comm **comm)
{
	struct coll_library *library = start->library;
	int ret = agree(start, find_routes(start) ?: prepare_join(start, comm));

	if (ret)
		return ret;
	if (start->first_failure)
		library->ctx.why_sockets = start->first_failure;
	coll_library_enter(library);
	ret = coll_comm_await(library, *comm, 0, comm);
	library->ctx.why_sockets = NULL;
	if (!ret)
		(*comm)->membership.group.timeout_ms = library->ctx.settings.timeout_ms;
	return agree(start, ret);
}

static int attempt(struct start *start, struct ofi_coll_comm **comm)
{
	int ret;

	start->has_provider = false;
	start->failure = 0;
	ret = agree(start, coll_library_open(start->config, &start->library) ?: introduce(start))
		      ?: join(start, comm);
	if (!ret || !start->library)
		return ret;
	start->library->ctx.engine.closing = true;
	if (*comm)
		coll_comm_destroy(*comm);
	*comm = NULL;
	coll_library_close(start->library);
	return ret;
}

static const char *fault_in(const struct ofi_coll_config *config)
{
	const struct ofi_coll_host *host = config->host;

	if (config->size < 1 || (uint32_t) config->size > COLL_MAX_MEMBERS)
		return "the size must be from 1 to 1,048,576";
	if (config->rank < 0 || config->rank >= config->size)
		return "the rank must be from 0 to one less than the size";
	if (!config->allgather ||
	    (host && !(host->send && host->receive && host->cancel && host->progress)))
		return "a callback is NULL";
	return config->flags & ~(OFI_COLL_THREADS | OFI_COLL_REPRODUCIBLE) ? "a flag is not known"
									   : NULL;
}

/* The first failure is the one to report, since it concerns the best provider. */
int ofi_coll_init(const struct ofi_coll_config *config, struct ofi_coll_comm **comm)
{
	const char *fault = config && comm ? fault_in(config) : "a pointer is NULL";
	struct start start = { .config = config };
	int ret;

	if (!config || !comm || fault)
		return coll_error_set(EINVAL, "init: %s", fault);
	*comm = NULL;
	start.all = calloc(config->size, sizeof(*start.all));
	if (!start.all)
		return coll_error_from_core(-FI_ENOMEM);
	ret = attempt(&start, comm);
	start.first_failure = ret ? strdup(ofi_coll_error()) : NULL;
	while (!*comm && start.has_provider) {
		start.tried++;
		attempt(&start, comm);
	}
	free(start.all);
	free(start.addresses);
	if (!*comm)
		return coll_error_take(ret, start.first_failure);
	free(start.first_failure);
	return 0;
}
