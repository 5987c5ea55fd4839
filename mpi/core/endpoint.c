/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens and closes the endpoint and the objects around it. */
#include "endpoint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "library.h"

#define SUFFIX ";" COLL_MPI_PROVIDER

struct coll_mpi_endpoint coll_mpi_endpoint = { .lock = PTHREAD_MUTEX_INITIALIZER };

static int length_without_suffix(const char *name)
{
	const char *suffix = strstr(name, SUFFIX);

	return (int) (suffix ? (size_t) (suffix - name) : strlen(name));
}

static char *stacked_name(const char *lower)
{
	char *name;

	if (!lower)
		return strdup(COLL_MPI_PROVIDER);
	if (asprintf(&name, "%.*s" SUFFIX, length_without_suffix(lower), lower) < 0)
		return NULL;
	return name;
}

void coll_mpi_offer_name(const struct fi_info *offer, char name[COLL_MPI_NAME_MAX])
{
	const char *full = offer->fabric_attr->prov_name;

	snprintf(name, COLL_MPI_NAME_MAX, "%.*s", length_without_suffix(full), full);
}

struct fi_info *coll_mpi_offers(const char *lower)
{
	struct fi_info *hints = coll_mpi_library.dupinfo(NULL), *offers = NULL;

	if (!hints)
		return NULL;
	hints->caps = FI_COLLECTIVE;
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
	hints->fabric_attr->prov_name = stacked_name(lower);
	if (hints->fabric_attr->prov_name &&
	    coll_mpi_library.getinfo(COLL_MPI_API, NULL, NULL, 0, hints, &offers))
		offers = NULL;
	coll_mpi_library.freeinfo(hints);
	return offers;
}

/* Names the offer as libfabric does, which a provider that was called directly has not done. */
static int open_fabric(struct fi_info *offer)
{
	struct fi_fabric_attr *attr = offer->fabric_attr;
	char *name = stacked_name(attr->prov_name);
	int ret;

	if (!name)
		return -FI_ENOMEM;
	free(attr->prov_name);
	attr->prov_name = name;
	attr->api_version = COLL_MPI_API;
	ret = coll_mpi_library.fabric(attr, &coll_mpi_endpoint.fabric, NULL);
	if (!ret)
		coll_mpi_endpoint.fabric->api_version = COLL_MPI_API;
	return ret;
}

int coll_mpi_endpoint_open(struct fi_info *offer)
{
	struct coll_mpi_endpoint *self = &coll_mpi_endpoint;
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_CONTEXT, .wait_obj = FI_WAIT_NONE };
	struct fi_eq_attr eq_attr = { .wait_obj = FI_WAIT_NONE };
	struct fi_av_attr av_attr = { .type = offer->domain_attr->av_type,
				      .count = self->host.size };
	int ret = open_fabric(offer);

	ret = ret ?: fi_eq_open(self->fabric, &eq_attr, &self->eq, NULL);
	ret = ret ?: fi_domain(self->fabric, offer, &self->domain, NULL);
	ret = ret ?: fi_av_open(self->domain, &av_attr, &self->av, NULL);
	ret = ret ?: fi_cq_open(self->domain, &cq_attr, &self->cq, NULL);
	ret = ret ?: fi_endpoint(self->domain, offer, &self->ep, NULL);
	ret = ret ?: fi_ep_bind(self->ep, &self->eq->fid, 0);
	ret = ret ?: fi_ep_bind(self->ep, &self->av->fid, 0);
	ret = ret ?: fi_ep_bind(self->ep, &self->cq->fid, FI_TRANSMIT | FI_RECV);
	ret = ret ?: fi_enable(self->ep);
	ret = ret ?: fi_open_ops(&self->ep->fid, FI_COLL_OPS, 0, (void **) &self->ops, NULL);
	if (ret)
		return ret;
	self->world = calloc(self->host.size, sizeof(*self->world));
	return self->world ? 0 : -FI_ENOMEM;
}

void coll_mpi_endpoint_close(void)
{
	struct coll_mpi_endpoint *self = &coll_mpi_endpoint;
	/* Each object starts with its fid. */
	void *objects[] = { self->ep, self->cq, self->av, self->domain, self->eq, self->fabric };

	for (size_t i = 0; i < sizeof(objects) / sizeof(*objects); i++)
		if (objects[i])
			fi_close(objects[i]);
	free(self->world);
	*self = (struct coll_mpi_endpoint){ .host = self->host, .lock = PTHREAD_MUTEX_INITIALIZER };
}
