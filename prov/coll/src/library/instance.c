/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens and closes instances and communicators. */
#include "library/instance.h"

#include <stdlib.h>
#include <strings.h>

#include "engine/engine.h"
#include "engine/group.h"
#include "group/context.h"
#include "group/derive.h"
#include "library/error.h"
#include "library/progress.h"
#include "library/request.h"

/* How long the last messages of a join may take to leave. */
#define JOIN_LINGER_MS 2000

static void note_made(struct coll_membership *membership, const struct coll_error *error)
{
	struct ofi_coll_comm *comm = coll_comm_of(membership);

	if (error) {
		comm->error = -coll_fault_errno(&error->fault);
		comm->error_text = strdup(error->text);
	}
	__atomic_store_n(&comm->made, 1, __ATOMIC_RELEASE);
}

/* FI_PROVIDER names one too, but only narrows what libfabric offers. */
static int read_choice_of_network(struct coll_library *library)
{
	const char *named = library->config.provider ?: getenv("OFI_COLL_PROVIDER");
	const char *filter = getenv("FI_PROVIDER");

	library->config.provider = NULL;
	if (named && !strcasecmp(named, "host")) {
		library->uses_host = library->config.host;
		return 0;
	}
	library->uses_host = library->config.host && !(named && *named) && !(filter && *filter);
	library->ctx.why_sockets = named && *named ? "that provider was asked for"
				   : filter && *filter
					   ? "FI_PROVIDER allows no better one"
					   : "libfabric has no provider for the card; see fi_info";
	library->named_provider = named && *named ? strdup(named) : NULL;
	return named && *named && !library->named_provider ? -FI_ENOMEM : 0;
}

int coll_library_open(const struct ofi_coll_config *config, struct coll_library **opened)
{
	struct coll_library *library = *opened = calloc(1, sizeof(*library));
	struct coll_context *ctx;
	int ret;

	coll_error_start_log();
	if (!library)
		return coll_error_from_core(-FI_ENOMEM);
	library->config = *config;
	if (config->host) {
		library->host = *config->host;
		library->config.host = &library->host;
	}
	pthread_mutex_init(&library->mutex, NULL);
	library->threaded = config->flags & OFI_COLL_THREADS;
	library->ended_end = &library->ended;
	library->directory.name_len = sizeof(uint64_t);
	coll_list_init(&library->dependents);
	ctx = &library->ctx;
	ctx->engine.complete = coll_request_complete;
	ctx->engine.schedules.defers_user_ops = library->threaded;
	ctx->join_ended = note_made;
	ctx->message_max = COLL_JOIN_SLOT_SIZE;
	ret = coll_context_init(ctx);
	if (ret == -FI_EINVAL)
		return coll_error_set(ret, "a setting is not valid; standard error names it");
	library->routes = calloc(config->size, sizeof(*library->routes));
	ret = ret ?: library->routes ? read_choice_of_network(library) : -FI_ENOMEM;
	ret = ret ?: coll_group_open(&library->named_groups.keeper, &ctx->engine, 1, 0);
	if (ret)
		return coll_error_from_core(ret);
	ctx->engine.named_groups = &library->named_groups;
	return 0;
}

void coll_library_close(struct coll_library *library)
{
	library->ctx.engine.closing = true;
	if (library->ctx.engine.named_groups)
		coll_group_close(&library->named_groups.keeper);
	coll_mailbox_close(&library->mailbox);
	coll_context_cleanup(&library->ctx);
	coll_directory_cleanup(&library->directory);
	pthread_mutex_destroy(&library->mutex);
	free(library->named_provider);
	free(library->routes);
	free(library);
}

struct ofi_coll_comm *coll_comm_create(struct coll_library *library)
{
	struct ofi_coll_comm *comm = calloc(1, sizeof(*comm));

	if (!comm)
		return NULL;
	comm->library = library;
	coll_list_init(&comm->dependent);
	library->comm_count++;
	return comm;
}

void coll_comm_destroy(struct ofi_coll_comm *comm)
{
	struct ofi_coll_comm *pair = comm->pairs, *next;

	HASH_CLEAR(hh, comm->pairs);
	for (; pair; pair = next) {
		next = pair->hh.next;
		coll_comm_destroy(pair);
	}
	if (comm->membership.roster)
		coll_context_close_group(&comm->membership);
	if (comm->persistent_count) {
		coll_list_foreach (&comm->library->dependents, struct ofi_coll_comm, other,
				   dependent)
			other->parent = other->parent == comm ? NULL : other->parent;
	}
	coll_list_remove(&comm->dependent);
	comm->library->comm_count--;
	free(comm);
}

int coll_comm_await(struct coll_library *library, struct ofi_coll_comm *comm, int ret,
		    struct ofi_coll_comm **made)
{
	bool is_join = !ret && comm->membership.join;

	if (ret) {
		ret = coll_error_from_core(ret);
	} else {
		coll_library_wait(library, &comm->made);
		coll_library_enter(library);
		coll_library_linger(library, is_join ? JOIN_LINGER_MS : 0);
		ret = comm->error ? coll_error_take(comm->error, comm->error_text) : 0;
	}
	if (ret && comm)
		coll_comm_destroy(comm);
	*made = ret ? NULL : comm;
	coll_library_leave(library);
	return ret;
}

int coll_comm_subset(struct ofi_coll_comm *parent, const int *ranks, int count, uint64_t name,
		     struct ofi_coll_comm **subset)
{
	struct ofi_coll_comm *comm = coll_comm_create(parent->library);
	int ret = comm ? coll_derive_subset(&comm->membership, &parent->membership, ranks, count,
					    name)
		       : -FI_ENOMEM;

	*subset = ret ? NULL : comm;
	if (ret && comm)
		coll_comm_destroy(comm);
	return ret;
}

void coll_comm_make_dependent(struct ofi_coll_comm *comm, struct ofi_coll_comm *parent)
{
	comm->parent = parent;
	coll_list_append(&comm->library->dependents, &comm->dependent);
}
