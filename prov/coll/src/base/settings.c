/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Declares and parses the settings. All are read as strings, because libfabric takes a number
 * that it cannot parse for 0.
 */
#include "base/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define DEFAULT_STALL_MS 60000

static const struct {
	const char *name, *help;
} definitions[] = {
	{ "shm", "0 sends everything through the lower provider (default: 1)" },
	{ "shm_mover", "How large blocks move within a node: auto, copy, stream or cma "
		       "(default: auto)" },
	{ "node", "Overrides the node's identity, so that one host can play several nodes" },
	{ "timeout_ms", "Fails a join or collective that has made no progress for this many "
			"milliseconds (default: 0, never)" },
	{ "stall_ms", "Warns of a join or collective that has made no progress for this many "
		      "milliseconds; 0 never does (default: 60000)" },
	{ "rules", "A file that overrides the choice of algorithms" },
	{ "trace", "A folder in which every member writes a trace of its work items" },
	{ "single_node", "1 claims FI_REMOTE_COMM whatever the lower provider reaches, for jobs "
			 "on one node (default: 0)" },
};

void coll_settings_define(void)
{
	for (size_t i = 0; i < coll_countof(definitions); i++)
		fi_param_define(&coll_prov, definitions[i].name, FI_PARAM_STRING, "%s",
				definitions[i].help);
}

/* An empty value counts as none. */
static const char *value_of(const char *name)
{
	char *value = NULL;

	return !fi_param_get_str(&coll_prov, name, &value) && *value ? value : NULL;
}

static int reject(const char *name, const char *expected)
{
	char variable[32] = "";

	for (size_t i = 0; name[i] && i < sizeof(variable) - 1; i++)
		variable[i] = (char) toupper(name[i]);
	coll_alert("FI_OFI_COLL_%s is \"%s\"; it must be %s", variable, value_of(name), expected);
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
	const char *value = value_of("shm_mover");

	if (!value)
		return 0;
	if (find_word(value, names) < 0)
		return reject("shm_mover", "auto, copy, stream or cma");
	*protocol = find_word(value, names);
	return 0;
}

int coll_settings_read(struct coll_settings *settings)
{
	*settings = (struct coll_settings){
		.shm = true,
		.protocol = COLL_PROTOCOL_AUTO,
		.stall_ms = DEFAULT_STALL_MS,
		.node = value_of("node"),
		.rules = value_of("rules"),
		.trace = value_of("trace"),
	};
	if (read_flag("shm", &settings->shm) || read_flag("single_node", &settings->single_node) ||
	    read_milliseconds("timeout_ms", &settings->timeout_ms) ||
	    read_milliseconds("stall_ms", &settings->stall_ms) ||
	    read_protocol(&settings->protocol))
		return -FI_EINVAL;
	return 0;
}

bool coll_settings_single_node(void)
{
	const char *value = value_of("single_node");

	return value && find_word(value, truths) % 2 == 1;
}
