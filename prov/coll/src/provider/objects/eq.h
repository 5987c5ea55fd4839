/* SPDX-License-Identifier: BSD-2-Clause */
/* The event queue. */
#ifndef COLL_PROVIDER_EQ_H
#define COLL_PROVIDER_EQ_H

#include "provider/objects/state.h"

int coll_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **eq,
		 void *context);
int coll_eq_attach(struct coll_eq *eq, struct coll_refs *list, void *item);
void coll_eq_detach(struct coll_eq *eq, struct coll_refs *list, void *item);
void coll_eq_post(struct coll_eq *eq, struct coll_mc *mc);
void coll_eq_retract(struct coll_eq *eq, struct coll_mc *mc);

#endif
