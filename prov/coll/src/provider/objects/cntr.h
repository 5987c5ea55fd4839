/* SPDX-License-Identifier: BSD-2-Clause */
/* The counter. */
#ifndef COLL_OBJECTS_CNTR_H
#define COLL_OBJECTS_CNTR_H

#include "provider/objects/state.h"

int coll_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **cntr,
		   void *context);

#endif
