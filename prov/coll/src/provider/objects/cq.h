/* SPDX-License-Identifier: BSD-2-Clause */
/* The completion queue. */
#ifndef COLL_OBJECTS_CQ_H
#define COLL_OBJECTS_CQ_H

#include "provider/objects/state.h"

int coll_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **cq,
		 void *context);

#endif
