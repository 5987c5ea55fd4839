/* SPDX-License-Identifier: BSD-2-Clause */
/* The address vector. */
#ifndef COLL_PROVIDER_AV_H
#define COLL_PROVIDER_AV_H

#include "provider/objects/state.h"

int coll_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **av,
		 void *context);

#endif
