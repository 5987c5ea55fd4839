/* SPDX-License-Identifier: BSD-2-Clause */
/* The provider's identity, which libfabric's log needs, and messages that bypass that log. */
#include "base/base.h"

#include <stdarg.h>
#include <stdio.h>

struct fi_provider coll_prov = { .name = COLL_NAME };

void coll_alert(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, COLL_NAME ": %s\n", text);
}
