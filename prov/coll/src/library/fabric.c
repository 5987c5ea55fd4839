/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * libfabric is not linked: a job on one node would pay for its providers' constructors, and an MPI
 * that brings its own would have this one forced on it.
 */
#include "library/fabric.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>

#include "library/error.h"
#include "transport/ofi/compat.h"
#include "transport/ofi/offers.h"
#include "transport/ofi/ofi.h"

#define OLDEST_API FI_VERSION(1, 17)

static struct {
	typeof(fi_version) *version;
	typeof(fi_getinfo) *getinfo;
	typeof(fi_dupinfo) *dupinfo;
	typeof(fi_freeinfo) *freeinfo;
	typeof(fi_fabric) *fabric;
	typeof(fi_strerror) *strerror;
	char failure[256];
} loaded;

/* What the ofi transport calls. These are hidden, so they are no other code's libfabric. */
uint32_t fi_version(void)
{
	return loaded.version();
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
	       const struct fi_info *hints, struct fi_info **info)
{
	return loaded.getinfo(version, node, service, flags, hints, info);
}

struct fi_info *fi_dupinfo(const struct fi_info *info)
{
	return loaded.dupinfo(info);
}

void fi_freeinfo(struct fi_info *info)
{
	loaded.freeinfo(info);
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
	return loaded.fabric(attr, fabric, context);
}

const char *fi_strerror(int errnum)
{
	return loaded.strerror(errnum);
}

static void load(void)
{
	void *handle = dlopen("libfabric.so.1", RTLD_NOW | RTLD_NODELETE);

	loaded.version = handle ? dlsym(handle, "fi_version") : NULL;
	if (!loaded.version || loaded.version() < OLDEST_API) {
		snprintf(loaded.failure, sizeof(loaded.failure), "%s",
			 loaded.version ? "libfabric is older than 1.17" : dlerror());
		return;
	}
	loaded.getinfo = dlsym(handle, "fi_getinfo");
	loaded.dupinfo = dlsym(handle, "fi_dupinfo");
	loaded.freeinfo = dlsym(handle, "fi_freeinfo");
	loaded.fabric = dlsym(handle, "fi_fabric");
	loaded.strerror = dlsym(handle, "fi_strerror");
	coll_log_hooks.error_text = fi_strerror;
}

/* Some of libfabric's providers install handlers, a few as soon as they are loaded. */
static const int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM };

static void save_handlers(struct sigaction *saved)
{
	for (size_t i = 0; i < coll_countof(signals); i++)
		sigaction(signals[i], NULL, &saved[i]);
}

static void restore_handlers(const struct sigaction *saved)
{
	for (size_t i = 0; i < coll_countof(signals); i++)
		sigaction(signals[i], &saved[i], NULL);
}

/* A user may give the name that selects this project's provider too. */
static void cut_own_name(char *name)
{
	char *own = strstr(name, ";" COLL_NAME);

	if (own)
		*own = '\0';
}

static int find_offers(const char *name, struct fi_info **offers)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct fi_info *hints;
	int ret;

	*offers = NULL;
	pthread_once(&once, load);
	if (*loaded.failure)
		return coll_error_set(ELIBACC, "%s", loaded.failure);
	hints = coll_ofi_hints();
	if (!hints)
		return coll_error_from_core(-FI_ENOMEM);
	hints->fabric_attr->prov_name = name ? strdup(name) : NULL;
	if (hints->fabric_attr->prov_name)
		cut_own_name(hints->fabric_attr->prov_name);
	ret = fi_getinfo(coll_api_version(), NULL, NULL, 0, hints, offers);
	fi_freeinfo(hints);
	if (ret)
		return coll_error_set(ret, "libfabric offers no %s (see FI_PROVIDER): %s",
				      name ?: "usable provider", fi_strerror(-ret));
	for (struct fi_info *offer = *offers; offer; offer = offer->next)
		cut_own_name(offer->fabric_attr->prov_name);
	return 0;
}

/* Any other provider drives a fast network, and comes before these. */
static const char *const software_providers[] = {
	"net", "tcp", "tcp;ofi_rxm", "net;ofi_rxm", "udp;ofi_rxd", "sockets", "shm", "sm2",
};

static size_t preference(const char *name)
{
	for (size_t i = 0; i < coll_countof(software_providers); i++) {
		if (!strcmp(name, software_providers[i]))
			return i + 1;
	}
	return 0;
}

static struct fi_info *first_named(struct fi_info *offers, const char *name)
{
	while (offers && strcmp(offers->fabric_attr->prov_name, name) != 0)
		offers = offers->next;
	return offers;
}

/* The very name that the user gave comes before the stacks that it also finds. */
static const char *name_at(struct fi_info *offers, const char *named, int place)
{
	if (named && first_named(offers, named))
		return place ? NULL : named;
	for (size_t level = 0; level <= coll_countof(software_providers); level++) {
		for (struct fi_info *offer = offers; offer; offer = offer->next) {
			const char *name = offer->fabric_attr->prov_name;

			if (preference(name) == level && first_named(offers, name) == offer &&
			    !place--)
				return name;
		}
	}
	return NULL;
}

int coll_fabric_propose(const char *named, int place, char name[COLL_NETWORK_NAME_MAX])
{
	struct sigaction saved[coll_countof(signals)];
	struct fi_info *offers;
	const char *found;
	int ret;

	save_handlers(saved);
	ret = find_offers(named, &offers);
	restore_handlers(saved);
	if (ret)
		return ret;
	found = name_at(offers, named, place);
	snprintf(name, COLL_NETWORK_NAME_MAX, "%s", found ?: "");
	fi_freeinfo(offers);
	return found ? 0 : coll_error_set(FI_ENODATA, "libfabric has no further provider");
}

static int rank_on_node(const struct coll_library *library)
{
	int earlier = 0;

	for (int rank = 0; rank < library->config.rank; rank++)
		earlier += library->routes[rank].is_near;
	return earlier;
}

static int open_offer(struct coll_library *library, struct fi_info *offers,
		      struct coll_transport **remote)
{
	struct coll_context *ctx = &library->ctx;
	struct fi_info *offer;
	int ret;

	coll_offers_sort(offers, rank_on_node(library));
	offer = first_named(offers, library->provider);
	ret = offer ? coll_ofi_open(offer, false, ctx->name, ctx->incarnation, &ctx->engine.user,
				    &ctx->engine.pool, remote)
		    : -FI_ENODATA;
	fi_freeinfo(offers);
	return ret ? coll_error_set(ret, "cannot open an endpoint over %s: %s", library->provider,
				    fi_strerror(-ret))
		   : 0;
}

int coll_fabric_open_transport(struct coll_library *library, struct coll_transport **remote)
{
	struct sigaction saved[coll_countof(signals)];
	struct fi_info *offers;
	int ret;

	save_handlers(saved);
	ret = find_offers(library->named_provider, &offers) ?: open_offer(library, offers, remote);
	restore_handlers(saved);
	return ret;
}
