/* SPDX-License-Identifier: BSD-2-Clause */
/* What a TCP provider needs done to its connections before its endpoint is closed. */
#ifndef COLL_OFI_HANGUP_H
#define COLL_OFI_HANGUP_H

#include "transport/ofi/state.h"

/* Waits a little for the kernel to send what it has, which a reset would make it drop. */
void coll_ofi_flush_sockets(struct coll_ofi *ofi);
/* Returns false if the endpoint must stay open, since the lower provider would crash. */
bool coll_ofi_end_receives(struct coll_ofi *ofi);

#endif
