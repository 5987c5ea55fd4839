/* SPDX-License-Identifier: BSD-2-Clause */
/* Files that stay within `ulimit -f`, past which the kernel would end the process. */
#ifndef COLL_BASE_FILE_H
#define COLL_BASE_FILE_H

#include <stddef.h>

size_t coll_file_size_limit(void);
/* One that cannot shrink under those who map it; or a negative error. */
int coll_memfd_create(const char *name, size_t size);

#endif
