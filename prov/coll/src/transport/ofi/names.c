/* SPDX-License-Identifier: BSD-2-Clause */
/* The forms of names. */
#include "transport/ofi/names.h"

#include <rdma/fi_cm.h>

#include "transport/ofi/address.h"
#include "transport/ofi/compat.h"

#define STRING_ROOM 256
#define LINKED_ROOM 2048
#define MOST_LINKS 16

/* lnx's name since libfabric 2.2 is one of the first, and then `count` of the second. */
struct linked_name {
	char host[FI_NAME_MAX];
	int count, padding;
};

struct link {
	char fabric[FI_NAME_MAX];
	/* Of the name that follows. */
	size_t len;
};

enum coll_names coll_names_of(const struct fi_info *info)
{
	if (coll_runs_on(info, "lnx"))
		return COLL_NAMES_LINKED;
	if (info->addr_format != FI_ADDR_STR)
		return COLL_NAMES_PLAIN;
	return coll_runs_on(info, "shm") || coll_runs_on(info, "sm2") ? COLL_NAMES_PACKED
								      : COLL_NAMES_POINTED_TO;
}

bool coll_names_are_sockets(const struct fi_info *info)
{
	return coll_names_of(info) == COLL_NAMES_PLAIN &&
	       (info->addr_format == FI_SOCKADDR || info->addr_format == FI_SOCKADDR_IN ||
		info->addr_format == FI_SOCKADDR_IN6);
}

/* lnx does not say how much it has written. */
ssize_t coll_name_get(const struct fi_info *info, struct fid *ep, char *name)
{
	size_t len = COLL_MAX_NAME - 1;
	int ret;

	memset(name, 0, COLL_MAX_NAME);
	ret = fi_getname(ep, name, &len);
	if (ret)
		return ret;
	return (ssize_t) (coll_names_of(info) == COLL_NAMES_LINKED ? coll_linked_name_len(name)
								   : len);
}

size_t coll_name_room(const struct fi_info *info, size_t len)
{
	if (coll_names_of(info) == COLL_NAMES_PLAIN)
		return MAX(roundup(len + 1, sizeof(uint64_t)), COLL_LEAST_NAME_ROOM);
	return coll_names_of(info) == COLL_NAMES_LINKED ? LINKED_ROOM : STRING_ROOM;
}

/* Links are not aligned. */
const char *coll_linked_name_at(const void *name, int index, size_t *len)
{
	const char *at = (const char *) name + sizeof(struct linked_name);
	int count;

	memcpy(&count, (const char *) name + offsetof(struct linked_name, count), sizeof(count));
	if (index >= count || count > MOST_LINKS)
		return NULL;
	for (*len = 0; index-- >= 0; at += sizeof(struct link)) {
		at += *len;
		memcpy(len, at + offsetof(struct link, len), sizeof(*len));
		if (*len >= LINKED_ROOM ||
		    at + 2 * sizeof(struct link) + *len > (const char *) name + LINKED_ROOM)
			return NULL;
	}
	return at;
}

size_t coll_linked_name_len(const void *name)
{
	size_t total = sizeof(struct linked_name), len;

	for (int i = 0; coll_linked_name_at(name, i, &len); i++)
		total += sizeof(struct link) + len;
	return total;
}
