/* SPDX-License-Identifier: BSD-2-Clause */
/* A circular, intrusive list. An entry that is on no list points to itself. */
#ifndef COLL_LIST_H
#define COLL_LIST_H

#include "base/base.h"

struct coll_list {
	struct coll_list *next, *prev;
};

static inline void coll_list_init(struct coll_list *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool coll_list_empty(const struct coll_list *list)
{
	return list->next == list;
}

static inline void coll_list_append(struct coll_list *list, struct coll_list *entry)
{
	entry->next = list;
	entry->prev = list->prev;
	list->prev->next = entry;
	list->prev = entry;
}

static inline void coll_list_prepend(struct coll_list *list, struct coll_list *entry)
{
	coll_list_append(list->next, entry);
}

/* Leaves the entry's own links stale. */
static inline void coll_list_unlink(struct coll_list *entry)
{
	struct coll_list *next = entry->next, *prev = entry->prev;

	prev->next = next;
	next->prev = prev;
}

static inline void coll_list_remove(struct coll_list *entry)
{
	coll_list_unlink(entry);
	coll_list_init(entry);
}

/* Unlinks the first entry of a list that is not empty. */
static inline struct coll_list *coll_list_shift(struct coll_list *list)
{
	struct coll_list *entry = list->next;

	list->next = entry->next;
	entry->next->prev = list;
	coll_list_init(entry);
	return entry;
}

#define coll_list_first(list, type, field) coll_container((list)->next, type, field)
#define coll_list_pop(list, type, field) coll_container(coll_list_shift(list), type, field)

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration takes none. */
/* Both declare `item`. The safe form allows it, and no other entry, to be removed. */
#define coll_list_foreach(list, type, item, field)                                    \
	for (type *item = coll_list_first(list, type, field); &item->field != (list); \
	     item = coll_list_first(&item->field, type, field))
#define coll_list_foreach_safe(list, type, item, field)                                        \
	for (type *item = coll_list_first(list, type, field), *item##_next;                    \
	     item##_next = coll_list_first(&item->field, type, field), &item->field != (list); \
	     item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
