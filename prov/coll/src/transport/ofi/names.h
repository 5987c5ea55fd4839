/* SPDX-License-Identifier: BSD-2-Clause */
/* How each lower provider writes the names of its endpoints. */
#ifndef COLL_OFI_NAMES_H
#define COLL_OFI_NAMES_H

#include "base/base.h"

enum coll_names {
	/* Socket addresses, or bytes of one length. */
	COLL_NAMES_PLAIN,
	/* Strings. An insertion takes pointers to them, as fi_av(3) says. */
	COLL_NAMES_POINTED_TO,
	/* Strings that follow one another, as shm and sm2 take them. */
	COLL_NAMES_PACKED,
	/* lnx's, which hold a name for each provider that it links, whatever its addr_format says.
	 */
	COLL_NAMES_LINKED,
};

enum coll_names coll_names_of(const struct fi_info *info);
bool coll_names_are_sockets(const struct fi_info *info);

/* Fills a buffer of COLL_MAX_NAME bytes with the name and then zeros. Returns the name's length. */
ssize_t coll_name_get(const struct fi_info *info, struct fid *ep, char *name);
/* Room for any name of this provider and a 0, given the length of one. */
size_t coll_name_room(const struct fi_info *info, size_t len);

size_t coll_linked_name_len(const void *name);
/* The name of a linked provider, and its length; or NULL past the last. */
const char *coll_linked_name_at(const void *name, int index, size_t *len);

#endif
