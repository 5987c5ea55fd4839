/* SPDX-License-Identifier: BSD-2-Clause */
/* The life of an endpoint's collective side. */
#ifndef COLL_PROVIDER_COLLECTIVE_EP_H
#define COLL_PROVIDER_COLLECTIVE_EP_H

#include "provider/objects/state.h"

int coll_collective_ep_open(struct coll_domain *domain, struct fi_info *lower_info,
			    struct coll_collective_ep **endpoint);
int coll_collective_ep_check_bind(const struct coll_collective_ep *endpoint, struct fid *fid);
int coll_collective_ep_bind(struct coll_collective_ep *endpoint, struct fid *fid, uint64_t flags);
int coll_collective_ep_enable(struct coll_ep *ep);
/* Before the lower endpoint is closed, and after. */
void coll_collective_ep_quiesce(struct coll_collective_ep *endpoint);
void coll_collective_ep_close(struct coll_collective_ep *endpoint);

#endif
