/* SPDX-License-Identifier: BSD-2-Clause */
/* The extensions of fi_ext_coll.h. */
#ifndef COLL_PROVIDER_EXT_H
#define COLL_PROVIDER_EXT_H

#include "provider/objects/state.h"

int coll_ext_open(struct fid *fid, const char *name, uint64_t flags, void **ops, void *context);

/* A group's table is here because it opens the extensions, which in turn make groups. */
extern struct fi_ops coll_mc_fid_ops;

#endif
