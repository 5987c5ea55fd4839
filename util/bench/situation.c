/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the settings as the library does. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "situation.h"

static const char *setting(const char *name, const char *otherwise)
{
	const char *value = getenv(name);

	return value && *value ? value : otherwise;
}

static bool shm_is_off(void)
{
	static const char *const words[] = { "0", "no", "false", "off" };

	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		if (!strcasecmp(setting("FI_OFI_COLL_SHM", "1"), words[i]))
			return true;
	return false;
}

struct situation *situations_gather(struct launch *launch)
{
	struct situation own = { .shm_is_off = shm_is_off(),
				 .forces_mover =
					 strcasecmp(setting(MOVER_SETTING, "auto"), "auto") != 0 };
	struct situation *all = calloc(launch->size, sizeof(*all));

	if (!all)
		errx(1, "out of memory");
	gethostname(own.host, HOST_NAME_MAX);
	snprintf(own.label, sizeof(own.label), "%s", setting("FI_OFI_COLL_NODE", ""));
	if (!launch_allgather(launch, &own, sizeof(own), all))
		return all;
	free(all);
	return NULL;
}

bool situations_share_memory(const struct situation *a, const struct situation *b)
{
	return !a->shm_is_off && !b->shm_is_off && !strcmp(a->host, b->host) &&
	       !strcmp(a->label, b->label);
}
