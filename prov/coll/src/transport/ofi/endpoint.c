/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Opens the private lower endpoint. It has a domain of its own, so that the caller's addresses,
 * keys and locks are not disturbed, and the caller's unmatched messages cannot block it.
 */
#include "transport/ofi/endpoint.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "transport/ofi/compat.h"
#include "transport/ofi/hangup.h"
#include "transport/ofi/names.h"
#include "transport/ofi/sockets.h"

#define CQ_SIZE 4096

static void *duplicate(const void *data, size_t len)
{
	void *copy = malloc(len);

	return copy ? memcpy(copy, data, len) : NULL;
}

/* The caller's interface, with any port. Other kinds of address are left to the provider. */
static bool copy_interface(struct fi_info *hints, const struct fi_info *like)
{
	const struct sockaddr *addr = like->src_addr;

	if (!addr || !coll_names_are_sockets(like))
		return true;
	hints->src_addr = duplicate(addr, like->src_addrlen);
	if (!hints->src_addr)
		return false;
	hints->src_addrlen = like->src_addrlen;
	coll_sockaddr_clear_port(hints->src_addr);
	return true;
}

static bool copy_name(char **to, const char *name)
{
	*to = name ? duplicate(name, strlen(name) + 1) : NULL;
	return *to || !name;
}

static bool copy_key(uint8_t **to, size_t *to_size, const uint8_t *key, size_t size)
{
	*to = key && size ? duplicate(key, size) : NULL;
	*to_size = *to ? size : 0;
	return *to || !key || !size;
}

static int find_info(const struct fi_info *like, struct fi_info **info)
{
	struct fi_info *hints = coll_ofi_hints();
	int ret = -FI_ENOMEM;

	if (!hints)
		return ret;
	if (coll_names_of(like) != COLL_NAMES_LINKED)
		hints->addr_format = like->addr_format;
	if (copy_interface(hints, like) &&
	    copy_name(&hints->fabric_attr->prov_name, like->fabric_attr->prov_name) &&
	    copy_name(&hints->fabric_attr->name, like->fabric_attr->name) &&
	    copy_name(&hints->domain_attr->name, like->domain_attr->name) &&
	    copy_key(&hints->ep_attr->auth_key, &hints->ep_attr->auth_key_size,
		     like->ep_attr->auth_key, like->ep_attr->auth_key_size) &&
	    copy_key(&hints->domain_attr->auth_key, &hints->domain_attr->auth_key_size,
		     like->domain_attr->auth_key, like->domain_attr->auth_key_size))
		ret = coll_ofi_getinfo(hints, info);
	coll_freeinfo(hints);
	return ret;
}

/* A name such as "tcp" also finds the utility providers that stack on it. */
static struct fi_info *same_stack(struct fi_info *list, const struct fi_info *like)
{
	while (list && strcmp(list->fabric_attr->prov_name, like->fabric_attr->prov_name) != 0)
		list = list->next;
	return list ? coll_dupinfo(list) : NULL;
}

static int open_cq(struct coll_ofi *ofi, bool may_sleep)
{
	struct fi_cq_attr attr = { .size = CQ_SIZE, .format = FI_CQ_FORMAT_TAGGED };

	if (may_sleep && coll_descriptors_wake(ofi->info->fabric_attr->prov_name)) {
		attr.wait_obj = FI_WAIT_FD;
		if (!fi_cq_open(ofi->port.buffers.domain, &attr, &ofi->cq, NULL)) {
			if (fi_control(&ofi->cq->fid, FI_GETWAIT, &ofi->base.wait_fd))
				ofi->base.wait_fd = -1;
			return 0;
		}
		attr.wait_obj = FI_WAIT_NONE;
	}
	return fi_cq_open(ofi->port.buffers.domain, &attr, &ofi->cq, NULL);
}

/* A lower call that fails may leave anything in its output. */
static int opened(int ret, void *object)
{
	if (ret)
		*(void **) object = NULL;
	return ret;
}

static int take_name(struct coll_ofi *ofi)
{
	ssize_t len = coll_name_get(ofi->info, &ofi->port.ep->fid, ofi->own.address.name);

	if (len < 0)
		return (int) len;
	ofi->base.address = &ofi->own.address;
	ofi->base.address_size = sizeof(ofi->own.address) + coll_name_room(ofi->info, len);
	return (size_t) len < coll_ofi_name_size(ofi) ? 0 : -FI_ETOOSMALL;
}

static int open_objects(struct coll_ofi *ofi, bool may_sleep)
{
	struct coll_port *port = &ofi->port;
	struct fi_av_attr av_attr = { .type = ofi->info->domain_attr->av_type };
	int ret;

	ret = opened(fi_fabric(ofi->info->fabric_attr, &ofi->fabric, NULL), &ofi->fabric);
	if (!ret)
		ret = opened(fi_domain(ofi->fabric, ofi->info, &port->buffers.domain, NULL),
			     &port->buffers.domain);
	if (!ret)
		ret = opened(fi_av_open(port->buffers.domain, &av_attr, &ofi->av, NULL), &ofi->av);
	if (!ret)
		ret = opened(open_cq(ofi, may_sleep), &ofi->cq);
	if (!ret)
		ret = opened(fi_endpoint(port->buffers.domain, ofi->info, &port->ep, NULL),
			     &port->ep);
	if (!ret)
		ret = fi_ep_bind(port->ep, &ofi->av->fid, 0);
	if (!ret)
		ret = fi_ep_bind(port->ep, &ofi->cq->fid, FI_TRANSMIT | FI_RECV);
	if (!ret)
		ret = fi_enable(port->ep);
	return ret ?: take_name(ofi) ?: coll_port_start(port, ofi->info, ofi->own.address.name);
}

int coll_ofi_open_endpoint(struct coll_ofi *ofi, const struct fi_info *like, bool may_sleep)
{
	struct fi_info *list;
	int ret = find_info(like, &list);

	if (!ret) {
		ofi->info = same_stack(list, like);
		coll_freeinfo(list);
		ret = ofi->info ? 0 : -FI_ENODATA;
	}
	if (!ret) {
		coll_port_init(&ofi->port, ofi->info);
		ret = open_objects(ofi, may_sleep);
	}
	if (ret)
		COLL_WARN(FI_LOG_EP_CTRL, "cannot open an endpoint of %s for collectives: %s",
			  like->fabric_attr->prov_name, fi_strerror(-ret));
	return ret;
}

/*
 * The provider moves data only when it is called, so an endpoint that stays open touches no buffer
 * again. Its objects are listed, so that a leak checker can tell them from a real leak.
 */
static void strand(struct coll_ofi *ofi)
{
	static struct stranded {
		struct stranded *next;
		void *objects[5];
	} * _Atomic all;
	struct stranded *entry = malloc(sizeof(*entry));

	COLL_WARN(FI_LOG_EP_CTRL,
		  "a message is half received, so the endpoint for collectives stays open");
	if (entry) {
		*entry = (struct stranded){ .objects = { ofi->fabric, ofi->port.buffers.domain,
							 ofi->av, ofi->cq, ofi->port.ep } };
		entry->next = atomic_exchange(&all, entry);
	}
	ofi->fabric = NULL;
	ofi->av = NULL;
	ofi->cq = NULL;
	ofi->port.buffers.domain = NULL;
	ofi->port.ep = NULL;
}

void coll_ofi_close_endpoint(struct coll_ofi *ofi)
{
	struct coll_port *port = &ofi->port;

	if (!ofi->info)
		return;
	coll_ofi_flush_sockets(ofi);
	if (!coll_ofi_end_receives(ofi))
		strand(ofi);
	coll_port_quiesce(port);
	if (port->ep)
		fi_close(&port->ep->fid);
	coll_orphans_close(&port->orphans);
	coll_port_cleanup(port);
	if (ofi->cq)
		fi_close(&ofi->cq->fid);
	if (ofi->av)
		fi_close(&ofi->av->fid);
	if (port->buffers.domain)
		fi_close(&port->buffers.domain->fid);
	if (ofi->fabric)
		fi_close(&ofi->fabric->fid);
	coll_freeinfo(ofi->info);
}
