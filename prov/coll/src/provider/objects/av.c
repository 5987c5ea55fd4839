/* SPDX-License-Identifier: BSD-2-Clause */
/* The AV. Its addresses are the lower provider's; the layer only notes the name behind each. */
#include "provider/objects/av.h"

#include "provider/collective/av_set.h"
#include "provider/objects/eq.h"
#include "provider/objects/extensions.h"
#include "provider/objects/lock.h"
#include "transport/ofi/names.h"

/* struct fi_ops_av as of libfabric 2. */
struct av_ops {
	size_t size;
	typeof(fi_av_insert) *insert;
	typeof(fi_av_insertsvc) *insertsvc;
	typeof(fi_av_insertsym) *insertsym;
	typeof(fi_av_remove) *remove;
	typeof(fi_av_lookup) *lookup;
	typeof(fi_av_straddr) *straddr;
	typeof(fi_av_set) *av_set;
	int (*insert_auth_key)(struct fid_av *av, const void *key, size_t key_size, fi_addr_t *addr,
			       uint64_t flags);
	int (*lookup_auth_key)(struct fid_av *av, fi_addr_t addr, void *key, size_t *key_size);
	int (*set_user_id)(struct fid_av *av, fi_addr_t addr, fi_addr_t user_id, uint64_t flags);
};

/* Addresses that the caller did not ask for. */
struct coll_av_array {
	struct coll_list entry;
	fi_addr_t addrs[];
};

static struct fid_av *lower_of(struct fid_av *av)
{
	return coll_wrapper(av, coll_av)->lower;
}

/* Before an endpoint is enabled, only the AV may know how long a name is. */
static int note_one(struct coll_av *av, fi_addr_t addr, const char *name)
{
	char found[COLL_MAX_NAME];
	size_t len = sizeof(found) - 1;

	if (addr == FI_ADDR_NOTAVAIL)
		return 0;
	if (!name || !coll_name_len(&av->directory, name)) {
		memset(found, 0, sizeof(found));
		if (fi_av_lookup(av->lower, addr, found, &len))
			return 0;
		av->directory.name_len = av->directory.name_len ?: len;
	}
	return coll_directory_add(&av->directory, addr, name ?: found);
}

/* Without names, it asks the lower provider for them. If it cannot note all, it removes all. */
static int note(struct coll_av *av, const char *names, fi_addr_t *addrs, size_t count)
{
	bool locked = coll_domain_enter(av->domain);
	size_t noted = 0;

	for (; noted < count; noted++) {
		const char *name =
			names && av->takes_pointers ? *(const char *const *) names : names;

		if (note_one(av, addrs[noted], name))
			break;
		if (names)
			names += av->takes_pointers ? sizeof(name)
						    : coll_name_len(&av->directory, name);
	}
	for (size_t i = 0; noted < count && i < count; i++) {
		if (i < noted)
			coll_directory_remove(&av->directory, addrs[i]);
		if (addrs[i] != FI_ADDR_NOTAVAIL)
			fi_av_remove(av->lower, &addrs[i], 1, 0);
	}
	coll_domain_leave(av->domain, locked);
	return noted < count ? -FI_ENOMEM : 0;
}

/* The arguments of fi_av_insert, fi_av_insertsvc or fi_av_insertsym. */
struct insertion {
	enum {
		BY_NAME,
		BY_SERVICE,
		BY_RANGE
	} form;
	const void *names;
	const char *node, *service;
	size_t count, nodes, services;
	uint64_t flags;
	void *context;
};

static int insert_lower(struct coll_av *av, const struct insertion *in, fi_addr_t *addrs)
{
	if (in->form == BY_NAME)
		return fi_av_insert(av->lower, in->names, in->count, addrs, in->flags, in->context);
	if (in->form == BY_SERVICE)
		return fi_av_insertsvc(av->lower, in->node, in->service, addrs, in->flags,
				       in->context);
	return fi_av_insertsym(av->lower, in->node, in->nodes, in->service, in->services, addrs,
			       in->flags, in->context);
}

/* What the lower provider leaves unwritten must not pass for an address. */
static void unassign(fi_addr_t *addrs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		addrs[i] = FI_ADDR_NOTAVAIL;
}

static int insert_and_note(struct coll_av *av, const struct insertion *in, fi_addr_t *addrs)
{
	int ret;

	/* With others, such as FI_AV_USER_ID or a later version's FI_AUTH_KEY, it holds input. */
	if (!(in->flags & ~(FI_MORE | FI_SYNC_ERR)))
		unassign(addrs, in->count);
	ret = insert_lower(av, in, addrs);
	if ((ret > 0 || (!ret && av->is_async)) && note(av, in->names, addrs, in->count))
		return -FI_ENOMEM;
	return ret;
}

/* sockets takes FI_SYNC_ERR only from a caller that gives no array, and the layer gives one. */
static int insert_and_list_errors(struct coll_av *av, struct insertion in, fi_addr_t *addrs)
{
	int *errors = in.context, ret;

	in.flags &= ~FI_SYNC_ERR;
	ret = insert_and_note(av, &in, addrs);
	for (size_t i = 0; ret >= 0 && i < in.count; i++)
		errors[i] = addrs[i] == FI_ADDR_NOTAVAIL ? FI_EINVAL : 0;
	return ret;
}

static bool all_assigned(const fi_addr_t *addrs, size_t count)
{
	while (count && addrs[count - 1] != FI_ADDR_NOTAVAIL)
		count--;
	return !count;
}

/* The layer needs the addresses even where the caller does not. */
static int insert_into_own_array(struct coll_av *av, const struct insertion *in)
{
	struct coll_av_array *array = NULL;
	bool locked;
	int ret;

	if (in->count < PTRDIFF_MAX / sizeof(fi_addr_t))
		array = malloc(sizeof(*array) + in->count * sizeof(fi_addr_t));
	if (!array)
		return -FI_ENOMEM;
	unassign(array->addrs, in->count);
	ret = insert_and_note(av, in, array->addrs);
	if (ret == -FI_EBADFLAGS && in->flags & FI_SYNC_ERR && in->context && !av->eq)
		ret = insert_and_list_errors(av, *in, array->addrs);
	if (ret < 0 || !av->is_async || all_assigned(array->addrs, in->count)) {
		free(array);
		return ret;
	}
	locked = coll_domain_enter(av->domain);
	coll_list_append(&av->lent, &array->entry);
	coll_domain_leave(av->domain, locked);
	return ret;
}

static int insert(struct fid_av *fid, struct insertion in, fi_addr_t *addrs)
{
	struct coll_av *av = coll_wrapper(fid, coll_av);

	if (!av->domain->collective)
		return insert_lower(av, &in, addrs);
	return addrs ? insert_and_note(av, &in, addrs) : insert_into_own_array(av, &in);
}

static int av_insert(struct fid_av *av, const void *names, size_t count, fi_addr_t *addrs,
		     uint64_t flags, void *context)
{
	struct insertion in = { BY_NAME, .names = names, .count = count, .flags = flags,
				.context = context };

	return count && !names ? COLL_REFUSE_NULL(FI_LOG_AV) : insert(av, in, addrs);
}

static int av_insertsvc(struct fid_av *av, const char *node, const char *service, fi_addr_t *addr,
			uint64_t flags, void *context)
{
	struct insertion in = { BY_SERVICE, NULL, node, service, 1, 1, 1, flags, context };

	return insert(av, in, addr);
}

static int av_insertsym(struct fid_av *av, const char *node, size_t nodes, const char *service,
			size_t services, fi_addr_t *addrs, uint64_t flags, void *context)
{
	struct insertion in = { BY_RANGE, NULL,	    node,  service, nodes * services,
				nodes,	  services, flags, context };

	return insert(av, in, addrs);
}

static int remove_unused(struct coll_av *av, fi_addr_t *addrs, size_t count, uint64_t flags)
{
	int ret;

	for (size_t i = 0; i < count; i++) {
		struct coll_contact *contact = coll_directory_find(&av->directory, addrs[i]);

		if (contact && contact->rosters)
			return COLL_REFUSE(FI_EBUSY, FI_LOG_AV, "address %llu is in an open group",
					   (unsigned long long) addrs[i]);
	}
	ret = fi_av_remove(av->lower, addrs, count, flags);
	for (size_t i = 0; !ret && i < count; i++)
		coll_directory_remove(&av->directory, addrs[i]);
	return ret;
}

static int av_remove(struct fid_av *fid, fi_addr_t *addrs, size_t count, uint64_t flags)
{
	struct coll_av *av = coll_wrapper(fid, coll_av);
	bool locked;
	int ret;

	if (count && !addrs)
		return COLL_REFUSE_NULL(FI_LOG_AV);
	locked = coll_domain_enter(av->domain);
	ret = remove_unused(av, addrs, count, flags);
	coll_domain_leave(av->domain, locked);
	return ret;
}

static int av_lookup(struct fid_av *av, fi_addr_t addr, void *name, size_t *len)
{
	return fi_av_lookup(lower_of(av), addr, name, len);
}

static const char *av_straddr(struct fid_av *av, const void *name, char *buf, size_t *len)
{
	return fi_av_straddr(lower_of(av), name, buf, len);
}

static const struct av_ops *newer_ops(struct fid_av *av)
{
	return (const struct av_ops *) lower_of(av)->ops;
}

static int av_insert_auth_key(struct fid_av *av, const void *key, size_t key_size, fi_addr_t *addr,
			      uint64_t flags)
{
	return FI_CHECK_OP(newer_ops(av), struct av_ops, insert_auth_key)
		       ? newer_ops(av)->insert_auth_key(lower_of(av), key, key_size, addr, flags)
		       : -FI_ENOSYS;
}

static int av_lookup_auth_key(struct fid_av *av, fi_addr_t addr, void *key, size_t *key_size)
{
	return FI_CHECK_OP(newer_ops(av), struct av_ops, lookup_auth_key)
		       ? newer_ops(av)->lookup_auth_key(lower_of(av), addr, key, key_size)
		       : -FI_ENOSYS;
}

static int av_set_user_id(struct fid_av *av, fi_addr_t addr, fi_addr_t user_id, uint64_t flags)
{
	return FI_CHECK_OP(newer_ops(av), struct av_ops, set_user_id)
		       ? newer_ops(av)->set_user_id(lower_of(av), addr, user_id, flags)
		       : -FI_ENOSYS;
}

static int av_close(struct fid *fid)
{
	struct coll_av *av = coll_wrapper(fid, coll_av);
	int ret = coll_object_close(&av->object);

	if (ret)
		return ret;
	if (av->eq) {
		coll_eq_detach(av->eq, &av->eq->objects, &av->object);
		av->eq->object.users--;
	}
	coll_list_foreach_safe (&av->lent, struct coll_av_array, array, entry)
		free(array);
	coll_directory_cleanup(&av->directory);
	free(av);
	return 0;
}

static int av_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct coll_av *av = coll_wrapper(fid, coll_av);
	int ret = coll_object_bind(fid, other, flags);

	if (ret || other->fclass != FI_CLASS_EQ || av->eq)
		return ret;
	av->eq = coll_wrapper(other, coll_eq);
	av->eq->object.users++;
	return coll_eq_attach(av->eq, &av->eq->objects, &av->object);
}

static struct fi_ops av_fid_ops = {
	COLL_FID_OPS,
	.close = av_close,
	.bind = av_bind,
	.control = coll_object_control,
	.ops_open = coll_object_ops_open,
};

static struct av_ops av_ops = {
	.size = sizeof(struct av_ops),
	.insert = av_insert,
	.insertsvc = av_insertsvc,
	.insertsym = av_insertsym,
	.remove = av_remove,
	.lookup = av_lookup,
	.straddr = av_straddr,
	.av_set = coll_av_set_open,
	.insert_auth_key = av_insert_auth_key,
	.lookup_auth_key = av_lookup_auth_key,
	.set_user_id = av_set_user_id,
};

int coll_av_open(struct fid_domain *fid, struct fi_av_attr *attr, struct fid_av **opened,
		 void *context)
{
	struct coll_domain *domain = coll_wrapper(fid, coll_domain);
	struct coll_av *av;
	int ret;

	if (!attr || !opened)
		return COLL_REFUSE_NULL(FI_LOG_AV);
	av = calloc(1, sizeof(*av));
	ret = av ? fi_av_open(domain->lower, attr, &av->lower, context) : -FI_ENOMEM;
	if (ret) {
		free(av);
		return ret;
	}
	coll_object_init(&av->object, FI_CLASS_AV, &av_fid_ops, context, &av->lower->fid,
			 &domain->object);
	av->fid.ops = (struct fi_ops_av *) &av_ops;
	av->domain = domain;
	av->is_map = (attr->type ? attr->type : domain->info->domain_attr->av_type) == FI_AV_MAP;
	av->is_async = attr->flags & FI_EVENT;
	av->takes_pointers = coll_names_of(domain->info) == COLL_NAMES_POINTED_TO;
	if (coll_names_of(domain->info) == COLL_NAMES_LINKED)
		av->directory.measure = coll_linked_name_len;
	else
		av->directory.addr_format = domain->info->addr_format;
	av->directory.name_len = domain->info->src_addrlen;
	coll_list_init(&av->sets);
	coll_list_init(&av->lent);
	*opened = &av->fid;
	return 0;
}
