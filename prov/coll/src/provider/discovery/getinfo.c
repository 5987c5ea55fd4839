/* SPDX-License-Identifier: BSD-2-Clause */
/* Discovery: when the layer answers, and which lower providers it offers. */
#include "provider/discovery/getinfo.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "provider/discovery/info.h"
#include "transport/ofi/compat.h"
#include "transport/ofi/offers.h"

/* Long enough for any list of providers. */
#define NAMES_MAX 1024

static const char *hinted_name(const struct fi_info *hints)
{
	return hints && hints->fabric_attr ? hints->fabric_attr->prov_name : NULL;
}

static bool names_layer(const char *names, const char *separators)
{
	char copy[NAMES_MAX];

	snprintf(copy, sizeof(copy), "%s", names ? names : "");
	return coll_name_strip(copy, separators);
}

/* Unasked, the layer would change the list that every other program gets. */
static bool is_asked_for(const struct fi_info *hints)
{
	const char *filter = getenv("FI_PROVIDER");

	return names_layer(hinted_name(hints), ";") ||
	       (filter && *filter != '^' && names_layer(filter, ";,"));
}

/* libfabric reads "tcp" as that provider and all that stack on it. Here it is that one alone. */
static bool is_named(const char *name, const char *wanted)
{
	size_t len = strcspn(wanted, "^"), name_len = strlen(name);

	if (len && wanted[len - 1] == ';')
		len--;
	if (!len)
		return true;
	return name_len >= len && !strncasecmp(name + name_len - len, wanted, len) &&
	       (name_len == len || name[name_len - len - 1] == ';');
}

static int check_hints(const struct fi_info *hints, bool collective)
{
	const char *reason = NULL;

	if (hints && hints->ep_attr && hints->ep_attr->type && hints->ep_attr->type != FI_EP_RDM)
		reason = "only FI_EP_RDM is offered";
	else if (hints && hints->ep_attr && hints->ep_attr->mem_tag_format >> 63)
		reason = "tag bit 63 is reserved";
	else if (hints && collective && hints->caps & FI_HMEM)
		reason = "collectives do not take device memory (FI_HMEM)";
	return reason ? COLL_REFUSE(FI_ENODATA, FI_LOG_CORE, "%s", reason) : 0;
}

static void keep_usable(struct fi_info **list, const char *wanted, const struct fi_info *hints,
			bool collective)
{
	while (*list) {
		struct fi_info *info = *list;

		if (is_named(info->fabric_attr->prov_name, wanted) &&
		    coll_info_raise(info, hints, collective)) {
			list = &info->next;
			continue;
		}
		*list = info->next;
		info->next = NULL;
		coll_freeinfo(info);
	}
}

static void append(struct fi_info **list, struct fi_info *more)
{
	while (*list)
		list = &(*list)->next;
	*list = more;
}

static bool has_stack(const struct fi_info *list, const struct fi_info *info)
{
	while (list && strcmp(list->fabric_attr->prov_name, info->fabric_attr->prov_name) != 0)
		list = list->next;
	return list;
}

/* The layer's own thread can drive a lower provider that has only manual progress. */
static void add_manual(struct fi_info **list, struct fi_info *manual)
{
	struct fi_info *added = NULL;

	while (manual) {
		struct fi_info *info = manual;

		manual = info->next;
		info->next = NULL;
		if (has_stack(*list, info))
			coll_freeinfo(info);
		else
			append(&added, info);
	}
	append(list, added);
}

static void explain_nothing(const char *wanted)
{
	const char *filter = getenv("FI_PROVIDER");

	if (filter && !strcasecmp(filter, COLL_NAME))
		COLL_WARN(FI_LOG_CORE, "FI_PROVIDER=" COLL_NAME " hides every lower provider; name "
				       "one too, as in 'tcp;ofi_rxm;" COLL_NAME "'");
	else
		COLL_WARN(FI_LOG_CORE,
			  "%s%s offers no thread-safe FI_EP_RDM endpoint with 48-bit tags that "
			  "meets the hints; a provider of connected or datagram endpoints needs "
			  "ofi_rxm or ofi_rxd in between, and FI_LOG_LEVEL=info says more",
			  *wanted ? wanted : "libfabric", filter ? ", within FI_PROVIDER," : "");
}

/* The core filters by FI_PROVIDER only later, and in silence. */
static bool survives_filter(const struct fi_info *list)
{
	const char *filter = getenv("FI_PROVIDER");
	char stack[NAMES_MAX];

	if (!filter || *filter == '^' || !names_layer(filter, ";,"))
		return list;
	for (; list; list = list->next) {
		snprintf(stack, sizeof(stack), "%s;" COLL_NAME, list->fabric_attr->prov_name);
		if (strcasestr(filter, stack) || strchr(filter, ','))
			return true;
	}
	return false;
}

int coll_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		 const struct fi_info *hints, struct fi_info **info)
{
	bool collective = !hints || !hints->caps || hints->caps & FI_COLLECTIVE;
	struct fi_info *lower_hints = NULL, *manual;
	const char *wanted = "";

	if (coll_inside_getinfo() || flags & COLL_GETINFO_BY_PROVIDER || !is_asked_for(hints) ||
	    check_hints(hints, collective))
		return -FI_ENODATA;
	if (hints && !(lower_hints = coll_info_lower(hints, collective)))
		return -FI_ENOMEM;
	if (lower_hints && lower_hints->ep_attr)
		lower_hints->ep_attr->mem_tag_format = 0;
	if (names_layer(hinted_name(hints), ";") && hinted_name(lower_hints))
		wanted = hinted_name(lower_hints);
	if (coll_lower_getinfo(version, node, service, flags, lower_hints, info))
		*info = NULL;
	if (collective && lower_hints && lower_hints->domain_attr &&
	    lower_hints->domain_attr->data_progress == FI_PROGRESS_AUTO) {
		coll_info_make_manual(lower_hints);
		if (!coll_lower_getinfo(version, node, service, flags, lower_hints, &manual))
			add_manual(info, manual);
	}
	keep_usable(info, wanted, hints, collective);
	coll_offers_sort(*info, -1);
	if (!survives_filter(*info))
		explain_nothing(wanted);
	coll_freeinfo(lower_hints);
	return *info ? 0 : -FI_ENODATA;
}
