/* SPDX-License-Identifier: BSD-2-Clause */
/* The strict provider's domain, and its thread for automatic progress. */
#include <unistd.h>

#include "strict.h"

static void *progress_thread(void *argument)
{
	struct strict_domain *domain = argument;

	while (!domain->closing) {
		strict_lock(domain);
		strict_progress(domain, NULL);
		strict_unlock(domain);
		usleep(1000);
	}
	return NULL;
}

static int domain_close(struct fid *fid)
{
	struct strict_domain *domain = (struct strict_domain *) fid;

	domain->closing = true;
	if (domain->has_thread)
		pthread_join(domain->thread, NULL);
	strict_require(!domain->users, "a domain was closed while in use");
	domain->fabric->users--;
	pthread_mutex_destroy(&domain->lock);
	free(domain);
	return 0;
}

static struct fi_ops domain_fi_ops = { sizeof(struct fi_ops), domain_close,	     STRICT_NOSYS,
				       STRICT_NOSYS,	      strict_open_extension, strict_tostr,
				       STRICT_NOSYS };

static struct fi_ops_domain domain_ops = {
	.size = sizeof(domain_ops),
	.av_open = strict_av_open,
	.cq_open = strict_cq_open,
	.endpoint = strict_ep_open,
	.scalable_ep = STRICT_NOSYS,
	.cntr_open = strict_cntr_open,
	.poll_open = STRICT_NOSYS,
	.stx_ctx = STRICT_NOSYS,
	.srx_ctx = STRICT_NOSYS,
	.query_atomic = STRICT_NOSYS,
	.query_collective = STRICT_NOSYS,
	.endpoint2 = STRICT_NOSYS,
};

int strict_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **out,
		       void *context)
{
	struct strict_domain *domain = strict_fails(NULL) ? NULL : calloc(1, sizeof(*domain));

	if (!domain)
		return -FI_ENOMEM;
	domain->fid.fid = (struct fid){ FI_CLASS_DOMAIN, context, &domain_fi_ops };
	domain->fid.ops = &domain_ops;
	domain->fid.mr = &strict_mr_ops;
	domain->fabric = (struct strict_fabric *) fabric;
	domain->settings = strict_read_settings();
	domain->mr_mode = info->domain_attr->mr_mode;
	strict_counted.slow_domains +=
		fabric->api_version < domain->settings.profile->quick_api ||
		(domain->settings.profile->accepts_local && domain->mr_mode & FI_MR_LOCAL);
	domain->random = domain->settings.seed;
	domain->av_type = info->domain_attr->av_type;
	domain->has_thread = info->domain_attr->data_progress == FI_PROGRESS_AUTO;
	domain->serialized =
		info->domain_attr->threading == FI_THREAD_DOMAIN && !domain->has_thread;
	pthread_mutex_init(&domain->lock, NULL);
	if (domain->has_thread && pthread_create(&domain->thread, NULL, progress_thread, domain)) {
		free(domain);
		return -FI_ENOMEM;
	}
	domain->fabric->users++;
	*out = &domain->fid;
	return 0;
}
