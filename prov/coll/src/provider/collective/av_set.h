/* SPDX-License-Identifier: BSD-2-Clause */
/* Address sets, which name the members of a join. */
#ifndef COLL_PROVIDER_AV_SET_H
#define COLL_PROVIDER_AV_SET_H

#include "provider/objects/state.h"

int coll_av_set_open(struct fid_av *av, struct fi_av_set_attr *attr, struct fid_av_set **set,
		     void *context);

#endif
