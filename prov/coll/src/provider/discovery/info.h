/* SPDX-License-Identifier: BSD-2-Clause */
/* An fi_info as the caller sees it, and as the lower provider does. */
#ifndef COLL_PROVIDER_INFO_H
#define COLL_PROVIDER_INFO_H

#include "base/base.h"

/* A copy of the caller's hints or info, as the lower provider should see it. */
struct fi_info *coll_info_lower(const struct fi_info *info, bool collective);
/* The same of a context's fi_tx_attr or fi_rx_attr, made in `copy`. NULL stays NULL. */
#define COLL_CONTEXT_ATTR_LOWER(attr, copy) \
	((attr) ? ((copy) = *(attr), (copy).caps &= ~FI_COLLECTIVE, &(copy)) : NULL)
/* For a lower provider that the layer's thread drives. */
void coll_info_make_manual(struct fi_info *lower);
/* Turns a lower provider's answer into the layer's. Returns false if it cannot be used. */
bool coll_info_raise(struct fi_info *info, const struct fi_info *hints, bool collective);
/* Returns whether the layer's name was in the list, from which it is taken out. */
bool coll_name_strip(char *names, const char *separators);
/* The tag bit that marks joins' messages on a domain that is opened with this lower info. */
int coll_info_join_tag(const struct fi_info *info, bool collective, uint64_t *tag);

#endif
