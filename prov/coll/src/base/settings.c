/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the settings from the environment. */
#include "base/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define DEFAULT_STALL_MS 60000

#define PREFIX "FI_OFI_COLL_"

/* An empty value counts as none. */
static const char *value_of(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value ? value : NULL;
}

static int reject(const char *variable, const char *expected)
{
	coll_alert("%s is \"%s\"; it must be %s", variable, value_of(variable), expected);
	return -FI_EINVAL;
}

static int find_word(const char *value, const char *const *words)
{
	for (int i = 0; words[i]; i++) {
		if (!strcasecmp(value, words[i]))
			return i;
	}
	return -1;
}

/* Odd places are true. */
static const char *const truths[] = { "0", "1", "no", "yes", "false", "true", "off", "on", NULL };

static int read_flag(const char *name, bool *flag)
{
	const char *value = value_of(name);

	if (!value)
		return 0;
	if (find_word(value, truths) < 0)
		return reject(name, "0 or 1");
	*flag = find_word(value, truths) % 2;
	return 0;
}

static int read_milliseconds(const char *name, uint32_t *milliseconds)
{
	const char *value = value_of(name);
	unsigned long long number;
	char *end;

	if (!value)
		return 0;
	number = strtoull(value, &end, 10);
	if (!isdigit((unsigned char) *value) || *end || number > UINT32_MAX)
		return reject(name, "a whole number of milliseconds, at most 4294967295");
	*milliseconds = (uint32_t) number;
	return 0;
}

static int read_protocol(enum coll_protocol *protocol)
{
	static const char *const names[] = { [COLL_PROTOCOL_COPY] = "copy",
					     [COLL_PROTOCOL_STREAM] = "stream",
					     [COLL_PROTOCOL_PULL] = "cma",
					     [COLL_PROTOCOL_AUTO] = "auto",
					     NULL };
	const char *value = value_of(PREFIX "SHM_MOVER");

	if (!value)
		return 0;
	if (find_word(value, names) < 0)
		return reject(PREFIX "SHM_MOVER", "auto, copy, stream or cma");
	*protocol = find_word(value, names);
	return 0;
}

int coll_settings_read(struct coll_settings *settings)
{
	*settings = (struct coll_settings){
		.shm = true,
		.protocol = COLL_PROTOCOL_AUTO,
		.stall_ms = DEFAULT_STALL_MS,
		.node = value_of(PREFIX "NODE"),
		.rules = value_of(PREFIX "RULES"),
		.trace = value_of(PREFIX "TRACE"),
		.report = value_of(PREFIX "REPORT"),
	};
	if (read_flag(PREFIX "SHM", &settings->shm) ||
	    read_flag(PREFIX "SINGLE_NODE", &settings->single_node) ||
	    read_milliseconds(PREFIX "TIMEOUT_MS", &settings->timeout_ms) ||
	    read_milliseconds(PREFIX "STALL_MS", &settings->stall_ms) ||
	    read_protocol(&settings->protocol))
		return -FI_EINVAL;
	return 0;
}

bool coll_settings_single_node(void)
{
	const char *value = value_of(PREFIX "SINGLE_NODE");

	return value && find_word(value, truths) % 2 == 1;
}
