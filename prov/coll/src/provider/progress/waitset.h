/* SPDX-License-Identifier: BSD-2-Clause */
/* Wait sets. */
#ifndef COLL_PROVIDER_WAITSET_H
#define COLL_PROVIDER_WAITSET_H

#include "provider/objects/state.h"

int coll_waitset_open(struct fid_fabric *fabric, struct fi_wait_attr *attr,
		      struct fid_wait **waitset);
/* With FI_WAIT_SET, gives the layer's set and puts the lower one in `wait_set`. */
int coll_waitset_lower(enum fi_wait_obj wait_obj, struct fid_wait **wait_set,
		       struct coll_waitset **waitset);
int coll_waitset_enter(struct coll_waitset *waitset, struct coll_waiter *member);
void coll_waitset_leave(struct coll_waitset *waitset, struct coll_waiter *member);
struct coll_waiter *coll_waitset_waiter(struct fid *fid);

#endif
