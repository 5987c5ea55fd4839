/* SPDX-License-Identifier: BSD-2-Clause */
/* The library's one exported symbol. */
#include "config.h"

#include <stdio.h>

#include "provider/discovery/getinfo.h"
#include "provider/objects/fabric.h"
#include "transport/ofi/compat.h"

static struct fi_provider coll_prov = { .name = COLL_NAME };

/* For fi_info -e. The core reads and checks the values itself. */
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
	{ "report", "A file for a summary of the job's collectives, in JSON if it ends in .json" },
	{ "single_node", "1 claims FI_REMOTE_COMM whatever the lower provider reaches, for jobs "
			 "on one node (default: 0)" },
};

static void write_log(enum fi_log_level level, enum fi_log_subsys subsystem, const char *function,
		      int line, const char *text)
{
	if (fi_log_enabled(&coll_prov, level, subsystem))
		fi_log(&coll_prov, level, subsystem, function, line, "%s\n", text);
}

__attribute__((visibility("default"))) struct fi_provider *fi_prov_ini(void);

struct fi_provider *fi_prov_ini(void)
{
	char *rest;
	unsigned long major = strtoul(PACKAGE_VERSION, &rest, 10);

	coll_prov.version = FI_VERSION(major, strtoul(rest + 1, NULL, 10));
	/*
	 * The layer passes on what it does not know, so it is as new as the library that loads it.
	 */
	coll_prov.fi_version = fi_version();
	coll_prov.getinfo = coll_getinfo;
	coll_prov.fabric = coll_fabric_open;
	coll_compat_init();
	coll_log_hooks = (struct coll_log_hooks){ write_log, fi_strerror };
	for (size_t i = 0; i < coll_countof(definitions); i++)
		fi_param_define(&coll_prov, definitions[i].name, FI_PARAM_STRING, "%s",
				definitions[i].help);
	return &coll_prov;
}
