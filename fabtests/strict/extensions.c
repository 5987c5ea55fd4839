/* SPDX-License-Identifier: BSD-2-Clause */
/* The first function of cxi's or efa's own table, which must be given this provider's object. */
#include "strict.h"

static int query(struct fid *fid, uint64_t *answer)
{
	strict_require(strict_is_own(fid), "an extension was given another provider's object");
	*answer = fid->fclass;
	return 0;
}

static int cxi_read_counter(struct fid *fid, unsigned int counter, uint64_t *value, void *time)
{
	return query(fid, value);
}

int strict_open_extension(struct fid *fid, const char *name, uint64_t flags, void **ops,
			  void *context)
{
	static void *cxi[] = { cxi_read_counter }, *other[] = { query };
	const char *own = ((struct strict_domain *) fid)->settings.profile->extension;

	if (!strcmp(name, "strict ops"))
		*ops = other;
	else if (own && !strncmp(name, own, strlen(own)))
		*ops = strchr(own, ' ') ? other : cxi;
	else
		return -FI_ENOSYS;
	return 0;
}
