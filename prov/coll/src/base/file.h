/* SPDX-License-Identifier: BSD-2-Clause */
/* Small jobs with files. Past `ulimit -f`, the kernel would end the process. */
#ifndef COLL_BASE_FILE_H
#define COLL_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Reads the first, and returns whether there is one. */
bool coll_file_read_line(const char *path, char *line, int size);
size_t coll_file_size_limit(void);
/* One that cannot shrink under those who map it; or a negative error. */
int coll_memfd_create(const char *name, size_t size);

#endif
