/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the collectives and algorithms of catalog.h, by number and by name. */
#include "algo/algorithm.h"

#include <strings.h>

#define LIST_KIND(kind, name, traits, ...) [kind] = { name, traits, { __VA_ARGS__ } },
#define LIST_ALGO(algo) &(algo),

const struct coll_kind coll_kinds[COLL_KIND_COUNT] = { COLL_CATALOG(LIST_KIND, LIST_ALGO) };

const struct coll_algo *coll_algo_at(enum fi_coll_kind kind, size_t index)
{
	if ((size_t) kind >= COLL_KIND_COUNT || index >= COLL_MAX_ALGOS)
		return NULL;
	return coll_kinds[kind].algos[index];
}

const struct coll_algo *coll_algo_find(enum fi_coll_kind kind, const char *name)
{
	for (size_t i = 0;; i++) {
		const struct coll_algo *algo = coll_algo_at(kind, i);

		if (!algo || !strcasecmp(algo->name, name))
			return algo;
	}
}

const char *coll_algo_name(const struct coll_algo *algo)
{
	return algo->name;
}

const char *coll_kind_name(enum fi_coll_kind kind)
{
	return (size_t) kind < COLL_KIND_COUNT ? coll_kinds[kind].name : NULL;
}

bool coll_kind_find(const char *name, enum fi_coll_kind *kind)
{
	for (size_t i = 0; i < COLL_KIND_COUNT; i++) {
		if (!strcasecmp(coll_kinds[i].name, name)) {
			*kind = i;
			return true;
		}
	}
	return false;
}
