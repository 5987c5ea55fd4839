/* SPDX-License-Identifier: BSD-2-Clause */
/* Reorders a list of fi_info. */
#include "transport/ofi/offers.h"

#include "topo/nics.h"

static bool is_on_pci(const struct fi_info *offer)
{
	return offer->nic && offer->nic->bus_attr && offer->nic->bus_attr->bus_type == FI_BUS_PCI;
}

static bool is_alike(const struct fi_info *a, const struct fi_info *b)
{
	return is_on_pci(a) && is_on_pci(b) && a->caps == b->caps && a->mode == b->mode &&
	       a->addr_format == b->addr_format && a->ep_attr->protocol == b->ep_attr->protocol &&
	       !strcmp(a->fabric_attr->prov_name, b->fabric_attr->prov_name) &&
	       !strcmp(a->fabric_attr->name, b->fabric_attr->name);
}

static bool is_same_card(const struct fi_info *a, const struct fi_info *b)
{
	return !strcmp(a->domain_attr->name, b->domain_attr->name);
}

/* A card may be offered several times, and its first offer is its best. */
static bool has_earlier(const struct fi_info *from, const struct fi_info *offer, bool of_its_card)
{
	while (from != offer &&
	       !(is_alike(from, offer) && (!of_its_card || is_same_card(from, offer))))
		from = from->next;
	return from != offer;
}

/* The node that holds the list stays where it is, so their contents change places. */
static void exchange(struct fi_info *a, struct fi_info *b)
{
	struct fi_info first = *a, second = *b;

	*a = second;
	*b = first;
	a->next = first.next;
	b->next = second.next;
}

static void put_first(struct fi_info *first, const char *sysfs, const struct coll_cpus *cpus,
		      uint32_t turn)
{
	struct fi_info *nearest[64];
	unsigned int most = 0, count = 0;

	for (struct fi_info *offer = first; offer; offer = offer->next) {
		unsigned int nearness;

		if (!is_alike(first, offer) || has_earlier(first, offer, true))
			continue;
		nearness = coll_nic_nearness(sysfs, &offer->nic->bus_attr->attr.pci, cpus);
		if (nearness > most)
			count = 0;
		most = MAX(most, nearness);
		if (nearness == most && count < coll_countof(nearest))
			nearest[count++] = offer;
	}
	if (count)
		exchange(first, nearest[turn % count]);
}

void coll_offers_put_nearest_first(struct fi_info *offers, const char *sysfs,
				   const struct coll_cpus *cpus, uint32_t turn)
{
	for (struct fi_info *offer = offers; offer; offer = offer->next) {
		if (is_on_pci(offer) && !has_earlier(offers, offer, false))
			put_first(offer, sysfs, cpus, turn);
	}
}

void coll_offers_sort(struct fi_info *offers, int turn)
{
	struct coll_cpus cpus;

	coll_cpus_read_affinity(&cpus);
	for (int word = 0; turn < 0 && word < COLL_CPU_WORDS; word++) {
		if (cpus.affinity[word])
			turn = word * 64 + __builtin_ctzll(cpus.affinity[word]);
	}
	coll_offers_put_nearest_first(offers, "/sys", &cpus, MAX(turn, 0));
}
