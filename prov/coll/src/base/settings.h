/* SPDX-License-Identifier: BSD-2-Clause */
/* The FI_OFI_COLL_* variables. Strings point into the environment. */
#ifndef COLL_SETTINGS_H
#define COLL_SETTINGS_H

#include "base/base.h"

enum coll_protocol {
	COLL_PROTOCOL_COPY,
	COLL_PROTOCOL_STREAM,
	COLL_PROTOCOL_PULL,
	COLL_PROTOCOL_AUTO,
};

struct coll_settings {
	bool shm;
	bool single_node;
	enum coll_protocol protocol;
	uint32_t timeout_ms;
	uint32_t stall_ms;
	const char *node;
	const char *rules;
	const char *trace;
	const char *report;
};

/* Says on stderr what is wrong with a value, and returns -FI_EINVAL. */
int coll_settings_read(struct coll_settings *settings);
/* The one setting that discovery needs; false if it is not valid. */
bool coll_settings_single_node(void);

#endif
