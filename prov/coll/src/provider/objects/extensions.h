/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_open_ops, for the extensions of lower providers. */
#ifndef COLL_PROVIDER_EXTENSIONS_H
#define COLL_PROVIDER_EXTENSIONS_H

#include "provider/objects/object.h"

int coll_object_ops_open(struct fid *fid, const char *name, uint64_t flags, void **ops,
			 void *context);

#endif
