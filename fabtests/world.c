/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens libfabric's objects for one rank, exchanges names, and joins the group of all ranks. */
#include <err.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "world.h"

static int check(const struct world *world, const char *step, ssize_t code)
{
	if (code)
		warnx("rank %d: %s: %s", world->launch->rank, step, fi_strerror(-code));
	return code;
}

struct fi_info *world_hints(const char *provider)
{
	struct fi_info *hints = fi_allocinfo();

	if (!hints)
		return NULL;
	hints->caps = FI_COLLECTIVE;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->fabric_attr->prov_name = provider ? strdup(provider) : NULL;
	if (provider && !hints->fabric_attr->prov_name) {
		fi_freeinfo(hints);
		return NULL;
	}
	return hints;
}

static int open_queues(struct world *world, const struct world_options *options)
{
	struct fi_av_attr av = { .type = world->info->domain_attr->av_type,
				 .count = world->launch->size };
	struct fi_cq_attr cq = { .format = options->cq_format ?: FI_CQ_FORMAT_CONTEXT,
				 .wait_obj = options->cq_wait };
	struct fi_eq_attr eq = { .wait_obj = options->eq_wait };
	int ret;

	av.type = av.type ?: FI_AV_TABLE;
	ret = check(world, "fi_fabric", fi_fabric(world->info->fabric_attr, &world->fabric, NULL));
	if (!ret)
		ret = check(world, "fi_domain",
			    fi_domain(world->fabric, world->info, &world->domain, NULL));
	if (!ret)
		ret = check(world, "fi_av_open", fi_av_open(world->domain, &av, &world->av, NULL));
	if (!ret)
		ret = check(world, "fi_cq_open", fi_cq_open(world->domain, &cq, &world->cq, NULL));
	return ret ?: check(world, "fi_eq_open", fi_eq_open(world->fabric, &eq, &world->eq, NULL));
}

static int open_endpoint(struct world *world, const struct world_options *options)
{
	uint64_t cq_flags = FI_TRANSMIT | FI_RECV | options->cq_bind_flags;
	int ret = check(world, "fi_endpoint",
			fi_endpoint(world->domain, world->info, &world->ep, NULL));

	if (!ret)
		ret = check(world, "binding the AV", fi_ep_bind(world->ep, &world->av->fid, 0));
	if (!ret)
		ret = check(world, "binding the CQ",
			    fi_ep_bind(world->ep, &world->cq->fid, cq_flags));
	/* Only joins need it, and ucx and lnx take none. */
	if (!ret && world->info->caps & FI_COLLECTIVE)
		ret = check(world, "binding the EQ", fi_ep_bind(world->ep, &world->eq->fid, 0));
	if (!ret && options->before_enable)
		ret = check(world, "preparing the endpoint",
			    options->before_enable(world, options->context));
	return ret ?: check(world, "fi_enable", fi_enable(world->ep));
}

/* fi_av(3) has pointers to strings, but shm and sm2 take the strings themselves. */
int world_insert(struct world *world, const char *name, fi_addr_t *addr)
{
	const char *provider = world->info->fabric_attr->prov_name;
	bool by_pointer = world->info->addr_format == FI_ADDR_STR &&
			  strncmp(provider, "shm", 3) != 0 && strncmp(provider, "sm2", 3) != 0 &&
			  strncmp(provider, "lnx", 3) != 0;

	return fi_av_insert(world->av, by_pointer ? (const void *) &name : name, 1, addr, 0, NULL);
}

static int exchange_names(struct world *world)
{
	int size = world->launch->size, ret;
	char name[WORLD_NAME_SIZE] = "";
	size_t length = sizeof(name) - 1;

	world->names = calloc(size, sizeof(*world->names));
	world->addrs = calloc(size, sizeof(*world->addrs));
	if (!world->names || !world->addrs)
		return check(world, "exchanging names", -FI_ENOMEM);
	ret = check(world, "fi_getname", fi_getname(&world->ep->fid, name, &length));
	if (!ret)
		ret = launch_allgather(world->launch, name, sizeof(name), world->names);
	/* One at a time, because some providers' names are strings of varying length. */
	for (int rank = 0; rank < size && !ret; rank++) {
		ret = world_insert(world, world->names[rank], &world->addrs[rank]);
		ret = check(world, "fi_av_insert", ret == 1 ? 0 : ret ?: -FI_EADDRNOTAVAIL);
	}
	/* shm can only insert a peer whose endpoint is still open. */
	return ret ?: launch_barrier(world->launch);
}

int world_open(struct world *world, struct launch *launch, const struct fi_info *hints,
	       const struct world_options *options)
{
	static const struct world_options defaults;
	int ret;

	*world = (struct world){ .launch = launch };
	options = options ?: &defaults;
	ret = fi_getinfo(options->version ?: FI_VERSION(1, 17), NULL, NULL, 0, hints, &world->info);
	if (ret) {
		warnx("rank %d: libfabric does not offer '%s' as asked: %s", launch->rank,
		      hints->fabric_attr->prov_name ?: "any provider", fi_strerror(-ret));
		return ret;
	}
	ret = open_queues(world, options) ?: open_endpoint(world, options);
	return ret ?: exchange_names(world);
}

int world_await_join(struct world *world)
{
	struct fi_eq_err_entry error = { 0 };
	struct fi_eq_entry entry;
	uint32_t event;
	ssize_t ret;
	char text[256];

	while ((ret = fi_eq_read(world->eq, &event, &entry, sizeof(entry), 0)) == -FI_EAGAIN)
		sched_yield();
	if (ret >= 0)
		return check(world, "joining", event == FI_JOIN_COMPLETE ? 0 : -FI_EOTHER);
	if (ret != -FI_EAVAIL || fi_eq_readerr(world->eq, &error, 0) < 0)
		return check(world, "fi_eq_read", ret);
	warnx("rank %d: the join failed: %s", world->launch->rank,
	      fi_eq_strerror(world->eq, error.prov_errno, error.err_data, text, sizeof(text)));
	return error.err ? -error.err : -FI_EOTHER;
}

int world_join(struct world *world, uint64_t flags)
{
	struct fi_av_set_attr empty = { .count = world->launch->size,
					.start_addr = FI_ADDR_NOTAVAIL,
					.end_addr = FI_ADDR_NOTAVAIL };
	int ret = check(world, "fi_av_set", fi_av_set(world->av, &empty, &world->set, NULL));

	for (int rank = 0; rank < world->launch->size && !ret; rank++)
		ret = check(world, "fi_av_set_insert",
			    fi_av_set_insert(world->set, world->addrs[rank]));
	if (!ret)
		ret = check(world, "fi_join_collective",
			    fi_join_collective(world->ep, FI_ADDR_NOTAVAIL, world->set, flags,
					       &world->group, world));
	if (!ret)
		ret = world_await_join(world);
	if (ret)
		return ret;
	world->coll_addr = fi_mc_addr(world->group);
	if (fi_open_ops(&world->ep->fid, FI_COLL_OPS, 0, (void **) &world->ops, NULL))
		world->ops = NULL;
	return 0;
}

int world_cq_failure(struct world *world, ssize_t code)
{
	struct fi_cq_err_entry error = { 0 };
	char text[256];

	if (code != -FI_EAVAIL || fi_cq_readerr(world->cq, &error, 0) != 1)
		return check(world, "fi_cq_read", code);
	warnx("rank %d: an operation failed: %s", world->launch->rank,
	      fi_cq_strerror(world->cq, error.prov_errno, error.err_data, text, sizeof(text)));
	return error.err ? -abs(error.err) : -FI_EOTHER;
}

int world_close(struct world *world)
{
	/* Each object starts with its fid. */
	void *objects[] = { world->group, world->set, world->ep,     world->eq,
			    world->cq,	  world->av,  world->domain, world->fabric };
	int first = 0;

	for (size_t i = 0; i < sizeof(objects) / sizeof(*objects); i++) {
		int ret = objects[i] ? check(world, "fi_close", fi_close(objects[i])) : 0;

		first = first ?: ret;
	}
	fi_freeinfo(world->info);
	free(world->names);
	free(world->addrs);
	*world = (struct world){ .launch = world->launch };
	return first;
}
