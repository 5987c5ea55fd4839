/* SPDX-License-Identifier: BSD-2-Clause */
/* Names as the profile writes them: text, or bytes whose end may be left unwritten. */
#include <inttypes.h>
#include <stdio.h>

#include "strict.h"

#define TEXT "fi_strict://%016" PRIx64 ".%016" PRIx64

int strict_name_write(const struct strict_profile *profile, const struct strict_name *name,
		      void *buf, size_t *length)
{
	size_t room = *length;

	*length = profile->name_len;
	if (room < profile->name_len)
		return -FI_ETOOSMALL;
	if (profile->addr_format == FI_ADDR_STR)
		snprintf(buf, room, TEXT, name->process, name->serial);
	else
		memcpy(buf, name, sizeof(*name));
	return 0;
}

struct strict_name strict_name_read(const struct strict_profile *profile, const void *names,
				    size_t index)
{
	struct strict_name name;
	char *end;

	if (profile->addr_format != FI_ADDR_STR) {
		memcpy(&name, (const char *) names + index * profile->name_len, sizeof(name));
		return name;
	}
	strict_require(strncmp(names, "fi_", 3) != 0, "strings were given in place of pointers");
	name.process = strtoull(strrchr(((char *const *) names)[index], '/') + 1, &end, 16);
	name.serial = strtoull(end + 1, NULL, 16);
	return name;
}
