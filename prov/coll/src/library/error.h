/* SPDX-License-Identifier: BSD-2-Clause */
/* The text of each thread's last error, and the log. */
#ifndef COLL_LIBRARY_ERROR_H
#define COLL_LIBRARY_ERROR_H

#include "base/base.h"

void coll_error_start_log(void);
/* All three return the negative code. */
int coll_error_set(int err, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));
/* For a code that the core has just returned, and whose reason it has logged. */
int coll_error_from_core(int err) __attribute__((cold));
/* It frees the text, which is NULL if there was no memory for it. */
int coll_error_take(int err, char *text) __attribute__((cold));

#endif
