/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Starts the provider on every rank or on none. Rank 0 proposes lower providers in turn, until
 * one opens everywhere and the whole world can join over it.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "comm.h"
#include "endpoint.h"
#include "library.h"
#include "types.h"

#define MAX_CANDIDATES 16
#define REASON_MAX 256

/* What a rank tells the others after a step. */
struct vote {
	bool failed;
	char text[REASON_MAX - 1]; /* the reason, or else the step's result */
};

struct election {
	struct vote mine;
	struct vote *all;
	/* The first failure, which concerns the best candidate. */
	int culprit;
	char reason[REASON_MAX];
};

struct candidates {
	char names[MAX_CANDIDATES][COLL_MPI_NAME_MAX];
	int count;
};

/* Any other provider drives a fast network, and comes before these. */
static const char *const software_providers[] = {
	"tcp;ofi_rxm", "tcp", "net;ofi_rxm", "net", "udp;ofi_rxd", "sockets", "shm", "sm2",
};
#define SOFTWARE_PROVIDERS ((int) (sizeof(software_providers) / sizeof(*software_providers)))

static char chosen[COLL_MPI_NAME_MAX];

__attribute__((format(printf, 2, 3))) static void fail(struct election *election,
						       const char *format, ...)
{
	va_list args;

	election->mine.failed = true;
	va_start(args, format);
	vsnprintf(election->mine.text, sizeof(election->mine.text), format, args);
	va_end(args);
}

/* Ends a step. True if it worked on every rank. */
static bool agree(struct election *election)
{
	const struct coll_mpi_host *host = &coll_mpi_endpoint.host;
	int rank = 0;

	if (host->allgather(&election->mine, election->all, sizeof(struct vote)))
		election->all[0] = (struct vote){ true, "MPI's own allgather failed" };
	election->mine = (struct vote){ 0 };
	while (rank < host->size && !election->all[rank].failed)
		rank++;
	if (rank < host->size && !election->reason[0]) {
		election->culprit = rank;
		snprintf(election->reason, sizeof(election->reason), "%s",
			 election->all[rank].text);
	}
	return rank == host->size;
}

static int preference(const char *name)
{
	for (int i = 0; i < SOFTWARE_PROVIDERS; i++)
		if (!strcmp(name, software_providers[i]))
			return i + 1;
	return 0;
}

static void add_candidate(struct candidates *list, const char *name)
{
	for (int i = 0; i < list->count; i++)
		if (!strcmp(name, list->names[i]))
			return;
	if (list->count < MAX_CANDIDATES)
		snprintf(list->names[list->count++], COLL_MPI_NAME_MAX, "%s", name);
}

static void list_candidates(struct candidates *list)
{
	struct fi_info *offers = coll_mpi_offers(NULL);
	char name[COLL_MPI_NAME_MAX];

	for (int level = 0; level <= SOFTWARE_PROVIDERS; level++) {
		for (struct fi_info *offer = offers; offer; offer = offer->next) {
			coll_mpi_offer_name(offer, name);
			if (preference(name) == level)
				add_candidate(list, name);
		}
	}
	coll_mpi_library.freeinfo(offers);
}

static bool open_everywhere(struct election *election)
{
	struct fi_info *offers = coll_mpi_offers(chosen);
	size_t length = sizeof(election->mine.text);
	int ret = offers ? coll_mpi_endpoint_open(offers) : -FI_ENODATA;

	coll_mpi_library.freeinfo(offers);
	ret = ret ?: fi_getname(&coll_mpi_endpoint.ep->fid, election->mine.text, &length);
	if (ret)
		fail(election, "cannot open an endpoint over %s: %s", chosen,
		     coll_mpi_library.strerror(-ret));
	return agree(election);
}

static bool insert_addresses(struct election *election)
{
	struct coll_mpi_endpoint *self = &coll_mpi_endpoint;

	for (int rank = 0; rank < self->host.size && !election->mine.failed; rank++)
		if (fi_av_insert(self->av, election->all[rank].text, 1, &self->world[rank], 0,
				 NULL) != 1)
			fail(election, "%s refuses the address of rank %d", chosen, rank);
	return agree(election);
}

/* An endpoint that opens may still reach nobody, or have settings that differ from the others'. */
static bool join_world(struct election *election)
{
	const struct coll_mpi_host *host = &coll_mpi_endpoint.host;
	struct coll_mpi_comm *world = coll_mpi_comm_open(host->rank, host->size, NULL);
	const char *failure = world ? coll_mpi_comm_try_join(world) : "out of memory";
	bool joined;

	if (failure)
		fail(election, "cannot join over %s: %s", chosen, failure);
	joined = agree(election);
	if (world)
		coll_mpi_comm_close(world);
	return joined;
}

static bool elect(struct election *election)
{
	const struct coll_mpi_host *host = &coll_mpi_endpoint.host;
	const char *failure = coll_mpi_library_load(host->provider_dir);
	struct candidates list = { 0 };

	if (!failure && host->rank == 0 && host->lower)
		add_candidate(&list, host->lower);
	else if (!failure && host->rank == 0)
		list_candidates(&list);
	for (int i = 0;; i++) {
		if (failure)
			fail(election, "%s", failure);
		else if (i < list.count)
			memcpy(election->mine.text, list.names[i], COLL_MPI_NAME_MAX);
		else if (host->rank == 0)
			fail(election, "libfabric has no usable lower provider (see FI_PROVIDER)");
		if (!agree(election))
			return false;
		memcpy(chosen, election->all[0].text, sizeof(chosen));
		if (open_everywhere(election) && insert_addresses(election) && join_world(election))
			return true;
		coll_mpi_endpoint_close();
	}
}

/* Some of libfabric's providers install handlers, a few as soon as they are loaded. */
static bool elect_keeping_signal_handlers(struct election *election)
{
	static const int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM };
	struct sigaction saved[sizeof(signals) / sizeof(*signals)];
	bool elected;

	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		sigaction(signals[i], NULL, &saved[i]);
	elected = elect(election);
	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		sigaction(signals[i], &saved[i], NULL);
	return elected;
}

void coll_mpi_say_why_not(int rank, const char *reason)
{
	fprintf(stderr, "ofi_coll: falling back to MPI's own collectives: rank %d: %s\n", rank,
		reason);
}

bool coll_mpi_start(const struct coll_mpi_host *host)
{
	struct election election = { .all = calloc(host->size, sizeof(struct vote)) };
	bool started;

	/* Without room for the votes, this rank could not even tell the others. */
	if (!election.all) {
		fprintf(stderr, "ofi_coll: rank %d: out of memory\n", host->rank);
		abort();
	}
	coll_mpi_endpoint.host = *host;
	coll_mpi_types_init(host);
	started = elect_keeping_signal_handlers(&election);
	if (!started && host->rank == 0)
		coll_mpi_say_why_not(election.culprit, election.reason);
	free(election.all);
	return started;
}

void coll_mpi_stop(void)
{
	const struct coll_mpi_host *host = &coll_mpi_endpoint.host;
	uint64_t carried, fell_back;

	ofi_coll_mpi_counts(&carried, &fell_back);
	if (host->verbose)
		fprintf(stderr,
			"ofi_coll: rank %d: %" PRIu64 " calls carried, %" PRIu64
			" fell back (lower provider: %s)\n",
			host->rank, carried, fell_back, coll_mpi_endpoint.ep ? chosen : "none");
	coll_mpi_endpoint_close();
}
