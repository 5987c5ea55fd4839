/* SPDX-License-Identifier: BSD-2-Clause */
/* The lower objects of the ofi transport. */
#ifndef COLL_OFI_ENDPOINT_H
#define COLL_OFI_ENDPOINT_H

#include "transport/ofi/state.h"

int coll_ofi_open_endpoint(struct coll_ofi *ofi, const struct fi_info *like, bool may_sleep);
/* Also after an open that failed. */
void coll_ofi_close_endpoint(struct coll_ofi *ofi);

#endif
