/* SPDX-License-Identifier: BSD-2-Clause */
/* The core gives its reasons to the log, so the latest warning explains a refusal. */
#include "library/error.h"

#include <ofi_coll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "engine/fault.h"

static _Thread_local char last_error[COLL_FAULT_TEXT], last_warning[COLL_FAULT_TEXT / 2];
static int log_level = -1;

static void write_log(enum fi_log_level level, enum fi_log_subsys subsystem, const char *function,
		      int line, const char *text)
{
	if (level == FI_LOG_WARN)
		snprintf(last_warning, sizeof(last_warning), "%s", text);
	if ((int) level <= log_level)
		coll_alert("%s", text);
}

static void start_log(void)
{
	static const char *const levels[] = { [FI_LOG_WARN] = "warn",
					      [FI_LOG_TRACE] = "trace",
					      [FI_LOG_INFO] = "info",
					      [FI_LOG_DEBUG] = "debug" };
	const char *level = getenv("FI_LOG_LEVEL");

	for (size_t i = 0; level && i < coll_countof(levels); i++) {
		if (!strcasecmp(level, levels[i]))
			log_level = (int) i;
	}
	coll_log_hooks.write = write_log;
}

void coll_error_start_log(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_log);
}

const char *ofi_coll_error(void)
{
	return last_error;
}

int coll_error_set(int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(last_error, sizeof(last_error), format, args);
	va_end(args);
	*last_warning = '\0';
	return -abs(err);
}

int coll_error_from_core(int err)
{
	return coll_error_set(
		err, "%s", *last_warning && err != -FI_ENOMEM ? last_warning : coll_strerror(-err));
}

int coll_error_take(int err, char *text)
{
	err = coll_error_set(err, "%s", text ?: strerror(abs(err)));
	free(text);
	return err;
}
