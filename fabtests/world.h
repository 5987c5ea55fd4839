/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Gives each rank of a job an endpoint that knows all the others, and the group of them all.
 * Failures are explained on stderr, and returned as negative FI_E* codes.
 */
#ifndef WORLD_H
#define WORLD_H

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_coll.h>

#include "launch.h"

#define WORLD_DEFAULT_PROVIDER "tcp;ofi_rxm;ofi_coll"
#define WORLD_NAME_SIZE 2048

struct world {
	struct launch *launch;
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_eq *eq;
	struct fid_ep *ep;
	/* By rank. Names are padded with zeros. */
	char (*names)[WORLD_NAME_SIZE];
	fi_addr_t *addrs;

	/* Set by world_join. */
	struct fid_av_set *set;
	struct fid_mc *group;
	fi_addr_t coll_addr;
	/* NULL if the provider has no extensions. */
	struct fi_coll_ops *ops;
};

/* Zeros give one CQ of FI_CQ_FORMAT_CONTEXT for both directions, and no wait objects. */
struct world_options {
	/* The API version; 0 means 1.17. */
	uint32_t version;
	enum fi_cq_format cq_format;
	enum fi_wait_obj cq_wait, eq_wait;
	/* Added to FI_TRANSMIT | FI_RECV. */
	uint64_t cq_bind_flags;
	/* For binding more to the endpoint. Returns 0 or a negative FI_E* code. */
	int (*before_enable)(struct world *world, void *context);
	void *context;
};

/* Hints for collectives with FI_THREAD_DOMAIN, to adjust and fi_freeinfo. NULL if no memory. */
struct fi_info *world_hints(const char *provider);

/* Every rank calls it. `options` may be NULL. Call world_close even if it fails. */
int world_open(struct world *world, struct launch *launch, const struct fi_info *hints,
	       const struct world_options *options);
/* fi_av_insert, for one name. */
int world_insert(struct world *world, const char *name, fi_addr_t *addr);
/* Joins the group of all ranks, in rank order, and waits for it. */
int world_join(struct world *world, uint64_t flags);
/* Waits for the outcome of the one join or shrink that is pending. */
int world_await_join(struct world *world);
/* Explains what fi_cq_read returned instead of a completion, and returns the cause. */
int world_cq_failure(struct world *world, ssize_t code);
/* Closes whatever is not NULL, waiting for no other rank. Returns the first failure. */
int world_close(struct world *world);

#endif
