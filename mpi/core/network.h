/* SPDX-License-Identifier: BSD-2-Clause */
/* The library's way between nodes: MPI's own point-to-point messages. */
#ifndef COLL_MPI_NETWORK_H
#define COLL_MPI_NETWORK_H

#include "core.h"

extern const struct ofi_coll_host coll_mpi_network;

/* Tells the library which of its transfers have ended. MPI's progress engine may call it. */
void coll_mpi_network_poll(void);
/* Whether that is running in this thread, and has called MPI, which has called back. */
bool coll_mpi_network_is_polling(void);
/* Other ranks may have finalized, and some MPIs complain of a message that nobody has received. */
void coll_mpi_network_stop_sending(void);

#endif /* COLL_MPI_NETWORK_H */
