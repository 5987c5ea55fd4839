/* SPDX-License-Identifier: BSD-2-Clause */
/* Poll sets. */
#ifndef COLL_PROVIDER_POLLSET_H
#define COLL_PROVIDER_POLLSET_H

#include "provider/objects/state.h"

int coll_pollset_open(struct fid_domain *domain, struct fi_poll_attr *attr,
		      struct fid_poll **pollset);

#endif
