/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts the library's allocator behind MPI_Alloc_mem. */
#ifndef COLL_OFI_MEMORY_H
#define COLL_OFI_MEMORY_H

void coll_ofi_memory_start(void);
void coll_ofi_memory_stop(void);

#endif
