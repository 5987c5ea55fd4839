/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The names behind an AV's addresses, noted as they are inserted, since several lower providers
 * cannot look them up. Members may hold one another at different addresses, but not under
 * different names. The domain's lock guards it, and a zeroed one is empty.
 */
#ifndef COLL_DIRECTORY_H
#define COLL_DIRECTORY_H

#include "base/base.h"
#include "base/hash.h"

struct coll_contact {
	fi_addr_t key;
	/* A digest of its name. */
	uint64_t name;
	/* Its coll_shm_id, if a join has found it on this node since it was last inserted. */
	uint64_t shm_id;
	uint32_t insertions, rosters;
	UT_hash_handle hh, by_name;
};

struct coll_directory {
	/* In the order of their insertion. */
	struct coll_contact *contacts;
	struct coll_contact *names;
	uint32_t addr_format;
	/* Of formats whose names do not tell their own length. */
	size_t name_len;
};

/* The length of the name at this place in an array of names. */
size_t coll_name_len(const struct coll_directory *directory, const void *name);
uint64_t coll_name_digest(const struct coll_directory *directory, const void *name);

int coll_directory_add(struct coll_directory *directory, fi_addr_t addr, const void *name);
void coll_directory_remove(struct coll_directory *directory, fi_addr_t addr);
struct coll_contact *coll_directory_find(const struct coll_directory *directory, fi_addr_t addr);
/* FI_ADDR_NOTAVAIL if there is none. */
fi_addr_t coll_directory_address(const struct coll_directory *directory, uint64_t name);
void coll_directory_cleanup(struct coll_directory *directory);

#endif
