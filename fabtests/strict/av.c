/* SPDX-License-Identifier: BSD-2-Clause */
/* The strict provider's address vector. A map's addresses mean nothing in any other AV. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "strict.h"

static atomic_uint maps_opened;

static struct strict_av_entry *entry_at(const struct strict_av *av, fi_addr_t address)
{
	uint64_t index = (address - av->base) / av->stride;

	if ((address - av->base) % av->stride || index >= av->count || !av->entries[index].inserts)
		return NULL;
	return &av->entries[index];
}

struct strict_name strict_av_name(const struct strict_av *av, fi_addr_t address)
{
	const struct strict_av_entry *entry = entry_at(av, address);

	strict_require(entry, "the address %#" PRIx64 " is not in the AV", address);
	return entry->name;
}

static fi_addr_t insert_one(struct strict_av *av, const void *name)
{
	size_t index = 0;

	if (strict_fails(av->domain))
		return FI_ADDR_NOTAVAIL;
	while (index < av->count &&
	       (!av->entries[index].inserts ||
		memcmp(&av->entries[index].name, name, sizeof(struct strict_name)) != 0))
		index++;
	if (index == av->count) {
		struct strict_av_entry *grown =
			reallocarray(av->entries, index + 1, sizeof(*grown));

		if (!grown)
			return FI_ADDR_NOTAVAIL;
		av->entries = grown;
		av->count++;
		memcpy(&grown[index].name, name, sizeof(grown->name));
		grown[index].inserts = 0;
	}
	av->entries[index].inserts++;
	return av->base + index * av->stride;
}

static int av_insert(struct fid_av *fid, const void *names, size_t count, fi_addr_t *addresses,
		     uint64_t flags, void *context)
{
	struct strict_av *av = (struct strict_av *) fid;
	int inserted = 0;

	strict_require(addresses || !av->base, "an insert into a map has nowhere to put addresses");
	strict_lock(av->domain);
	for (size_t i = 0; i < count; i++) {
		struct strict_name name = strict_name_read(av->domain->settings.profile, names, i);
		fi_addr_t address = insert_one(av, &name);

		inserted += address != FI_ADDR_NOTAVAIL;
		if (addresses)
			addresses[i] = address;
		if (flags & FI_SYNC_ERR)
			((int *) context)[i] = address == FI_ADDR_NOTAVAIL ? FI_ENOMEM : 0;
	}
	strict_unlock(av->domain);
	return inserted;
}

static int av_remove(struct fid_av *fid, fi_addr_t *addresses, size_t count, uint64_t flags)
{
	struct strict_av *av = (struct strict_av *) fid;

	strict_lock(av->domain);
	for (size_t i = 0; i < count; i++) {
		struct strict_av_entry *entry = entry_at(av, addresses[i]);

		strict_require(entry, "a removed address is not in the AV");
		entry->inserts--;
	}
	strict_unlock(av->domain);
	return 0;
}

static int av_lookup(struct fid_av *fid, fi_addr_t address, void *buf, size_t *length)
{
	struct strict_av *av = (struct strict_av *) fid;
	struct strict_name name;

	strict_lock(av->domain);
	name = strict_av_name(av, address);
	strict_unlock(av->domain);
	strict_name_write(av->domain->settings.profile, &name, buf, length);
	return 0;
}

static const char *av_straddr(struct fid_av *fid, const void *bytes, char *buf, size_t *length)
{
	struct strict_name name;

	memcpy(&name, bytes, sizeof(name));
	*length = 1 + snprintf(buf, *length, "strict://%" PRIx64 ".%" PRIx64, name.process,
			       name.serial);
	return buf;
}

static int av_close(struct fid *fid)
{
	struct strict_av *av = (struct strict_av *) fid;
	void *entries = av->entries;

	strict_close(av->domain, fid, &av->users, "an AV");
	free(entries);
	return 0;
}

static struct fi_ops av_fi_ops = STRICT_FI_OPS(av_close, STRICT_NOSYS, STRICT_NOSYS);

static struct fi_ops_av av_ops = {
	.size = sizeof(av_ops),
	.insert = av_insert,
	.insertsvc = STRICT_NOSYS,
	.insertsym = STRICT_NOSYS,
	.remove = av_remove,
	.lookup = av_lookup,
	.straddr = av_straddr,
	.av_set = STRICT_NOSYS,
};

int strict_av_open(struct fid_domain *fid, struct fi_av_attr *attr, struct fid_av **out,
		   void *context)
{
	struct strict_domain *domain = (struct strict_domain *) fid;
	struct strict_av *av = strict_open(domain, sizeof(*av), FI_CLASS_AV, &av_fi_ops, context);

	if (!av)
		return -FI_ENOMEM;
	if (attr->type == FI_AV_UNSPEC)
		attr->type = domain->av_type == FI_AV_TABLE ? FI_AV_TABLE : FI_AV_MAP;
	av->fid.ops = &av_ops;
	av->domain = domain;
	av->stride = 1;
	if (attr->type == FI_AV_MAP) {
		av->base = 0xa5ULL << 56 | (uint64_t) getpid() << 16 | (uint16_t) maps_opened++;
		av->stride = 0x9e3779b1ULL << 8;
	}
	*out = &av->fid;
	return 0;
}
