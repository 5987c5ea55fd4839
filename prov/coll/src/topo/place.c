/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads this process's place from the system. */
#include "topo/place.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"

static uint64_t host_identity(void)
{
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	char text[HOST_NAME_MAX + 1] = "";

	if (fd < 0 || read(fd, text, sizeof(text)) <= 0)
		gethostname(text, sizeof(text));
	if (fd >= 0)
		close(fd);
	return coll_hash(text, sizeof(text), 0);
}

void coll_place_read(struct coll_place *place, const char *label)
{
	struct stat namespace;

	*place = (struct coll_place){
		.host = host_identity(),
		.network = stat("/proc/self/ns/net", &namespace) ? 0 : namespace.st_ino,
		.user = geteuid(),
		.label = label ? coll_hash(label, strlen(label), 0) : 0,
	};
}

const char *coll_place_difference(const struct coll_place *own, const struct coll_place *other)
{
	if (own->label != other->label)
		return "has another FI_OFI_COLL_NODE";
	if (own->user != other->user)
		return "is of another user";
	return own->network != other->network ? "is in another network namespace" : NULL;
}
