/* SPDX-License-Identifier: BSD-2-Clause */
/* The log, and messages that bypass it. */
#include "base/base.h"

#include <stdarg.h>
#include <stdio.h>

struct coll_log_hooks coll_log_hooks;

void coll_log(enum fi_log_level level, enum fi_log_subsys subsystem, const char *function, int line,
	      const char *format, ...)
{
	int saved_errno = errno;
	char text[1024];
	va_list args;

	if (!coll_log_hooks.write)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	coll_log_hooks.write(level, subsystem, function, line, text);
	errno = saved_errno;
}

const char *coll_strerror(int err)
{
	return coll_log_hooks.error_text ? coll_log_hooks.error_text(err) : strerror(err);
}

void coll_alert(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, COLL_NAME ": %s\n", text);
}
