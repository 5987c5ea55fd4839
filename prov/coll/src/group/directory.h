/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The names behind an AV's addresses, noted as they are inserted, since several lower providers
 * cannot look them up. Members may hold one another at different addresses, but not under
 * different names. The domain's lock guards it, and a zeroed one is empty.
 */
#ifndef COLL_DIRECTORY_H
#define COLL_DIRECTORY_H

#include <limits.h>

#include "base/base.h"
#include "base/hash.h"
#include "base/text.h"

struct coll_contact {
	fi_addr_t key;
	/* A digest of its name. */
	uint64_t name;
	uint32_t insertions, rosters;
	/*
	 * What joins have learnt: its latest incarnation; and, since it was last inserted, its
	 * coll_shm_id if it is on this node, and that a process has been there.
	 */
	uint32_t incarnation;
	uint64_t shm_id;
	bool seen;
	char host[HOST_NAME_MAX + 1];
	UT_hash_handle hh, by_name;
	/* The name itself. */
	_Alignas(uint64_t) char address[];
};

struct coll_directory {
	/* In the order of their insertion. */
	struct coll_contact *contacts;
	struct coll_contact *names;
	uint32_t addr_format;
	/* Of formats whose names do not tell their own length. */
	size_t name_len;
	/* If set, it gives a name's length. */
	size_t (*measure)(const void *name);
	/* Counts removals and new incarnations. */
	uint32_t departures;
};

/* The length of the name at this place in an array of names. */
size_t coll_name_len(const struct coll_directory *directory, const void *name);
uint64_t coll_name_digest(const struct coll_directory *directory, const void *name);

int coll_directory_add(struct coll_directory *directory, fi_addr_t addr, const void *name);
void coll_directory_remove(struct coll_directory *directory, fi_addr_t addr);
struct coll_contact *coll_directory_find(const struct coll_directory *directory, fi_addr_t addr);
struct coll_contact *coll_directory_find_name(const struct coll_directory *directory,
					      uint64_t name);
/* Notes the process that is now behind a name. */
void coll_directory_meet(struct coll_directory *directory, uint64_t name, uint32_t incarnation);
/* Whether the name is no longer in the AV, or another process has it. 0 stands for any. */
bool coll_directory_has_lost(const struct coll_directory *directory, uint64_t name,
			     uint32_t incarnation);
/* As in "10.0.0.7:4000"; nothing if names are not for people. */
void coll_name_text(struct coll_text *text, const struct coll_directory *directory,
		    const void *name);
void coll_directory_cleanup(struct coll_directory *directory);

#endif
