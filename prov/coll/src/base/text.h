/* SPDX-License-Identifier: BSD-2-Clause */
/* Appends to a caller's string, cutting off what does not fit. */
#ifndef COLL_TEXT_H
#define COLL_TEXT_H

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct coll_text {
	char *start;
	size_t size;
};

static inline struct coll_text coll_text_in(char *start, size_t size)
{
	if (size)
		*start = '\0';
	return (struct coll_text){ start, size };
}

static inline __attribute__((format(printf, 2, 0))) void
coll_text_vadd(struct coll_text *text, const char *format, va_list args)
{
	size_t used = text->size ? strlen(text->start) : 0;

	if (used < text->size)
		vsnprintf(text->start + used, text->size - used, format, args);
}

static inline __attribute__((format(printf, 2, 3))) void coll_text_add(struct coll_text *text,
								       const char *format, ...)
{
	va_list args;

	va_start(args, format);
	coll_text_vadd(text, format, args);
	va_end(args);
}

#endif
