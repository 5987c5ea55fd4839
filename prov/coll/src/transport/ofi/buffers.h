/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Memory that the lower provider may send from and receive into. Where it needs that registered,
 * buffers are kept with their regions, so that a repeated collective registers nothing.
 */
#ifndef COLL_OFI_BUFFERS_H
#define COLL_OFI_BUFFERS_H

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "base/list.h"
#include "base/pool.h"

struct coll_message_buffer {
	char *bytes;
	size_t size;
	struct fid_mr *mr;
	uint32_t users;
	struct coll_list entry;
};

struct coll_buffers {
	struct fid_domain *domain;
	/* Regions are bound to it, if the provider asks for that; otherwise NULL. */
	struct fid_ep *ep;
	struct coll_pool *pool;
	bool registers;
	uint64_t next_key;
	/* The second has the most lately used first. */
	struct coll_list used, idle;
	size_t idle_bytes;
};

/* The caller sets the domain, the endpoint and the pool. */
void coll_buffers_init(struct coll_buffers *buffers, const struct fi_info *info);
/* Gives NULL for a region if the provider needs none. */
int coll_region_open(struct coll_buffers *buffers, void *bytes, size_t len, struct fid_mr **mr);
void coll_region_close(struct fid_mr **mr);

int coll_buffers_get(struct coll_buffers *buffers, size_t len, struct coll_message_buffer **buffer);
void coll_buffers_put(struct coll_buffers *buffers, struct coll_message_buffer *buffer);
void coll_buffers_close_regions(struct coll_buffers *buffers);
/* Frees them all, used or not. */
void coll_buffers_cleanup(struct coll_buffers *buffers);

#endif
