/* SPDX-License-Identifier: BSD-2-Clause */
/* Endpoints, their aliases and their contexts. */
#ifndef COLL_PROVIDER_EP_H
#define COLL_PROVIDER_EP_H

#include "provider/objects/state.h"

int coll_ep_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
		 uint64_t flags, void *context);
/* Wraps what the lower provider opened with status `ret`, or closes it if that fails. */
int coll_ep_wrap(struct coll_object *parent, struct coll_domain *domain, int ret,
		 struct fid_ep *lower, struct fid_ep **ep, void *context);
/* Takes the op_flags of those attributes that are not NULL. */
void coll_ep_note_flags(struct fid_ep *ep, const struct fi_tx_attr *tx,
			const struct fi_rx_attr *rx);

#endif
