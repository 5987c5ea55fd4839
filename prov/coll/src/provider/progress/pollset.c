/* SPDX-License-Identifier: BSD-2-Clause */
/* Poll sets. Lower objects have the caller's contexts, so only the layer's own are added. */
#include "provider/progress/pollset.h"

#include "provider/objects/extensions.h"
#include "provider/objects/lock.h"
#include "provider/progress/poller.h"

struct coll_pollset {
	struct coll_object object;
	struct fid_poll fid;
	struct fid_poll *lower;
	struct coll_domain *domain;
	/* Under the domain's lock, and only with FI_COLLECTIVE. */
	struct coll_refs members;
};

static bool has_news(struct fid *member)
{
	struct coll_poller *poller = coll_poller_of(member);

	coll_poller_drive(poller);
	return poller->ready(poller);
}

static int poll_members(struct fid_poll *fid, void **contexts, int count)
{
	struct coll_pollset *pollset = coll_wrapper(fid, coll_pollset);
	int found = fi_poll(pollset->lower, contexts, count);
	bool locked = coll_domain_enter(pollset->domain);

	for (size_t i = 0; found >= 0 && found < count && i < pollset->members.count; i++) {
		struct fid *member = pollset->members.items[i];
		struct coll_refs listed = { contexts, found };

		if (has_news(member) && !coll_refs_has(&listed, member->context))
			contexts[found++] = member->context;
	}
	coll_domain_leave(pollset->domain, locked);
	return found;
}

static int poll_del(struct fid_poll *fid, struct fid *member, uint64_t flags)
{
	struct coll_pollset *pollset = coll_wrapper(fid, coll_pollset);
	struct coll_object *object = coll_object_check(member, 0);
	int ret = object && object->lower ? fi_poll_del(pollset->lower, object->lower, flags)
					  : -FI_EINVAL;
	bool locked = coll_domain_enter(pollset->domain);

	if (!ret && coll_refs_has(&pollset->members, member)) {
		coll_refs_remove(&pollset->members, member);
		object->users--;
	}
	coll_domain_leave(pollset->domain, locked);
	return ret;
}

static int poll_add(struct fid_poll *fid, struct fid *member, uint64_t flags)
{
	struct coll_pollset *pollset = coll_wrapper(fid, coll_pollset);
	struct coll_object *object = coll_object_check(member, 0);
	int ret = object && object->lower ? fi_poll_add(pollset->lower, object->lower, flags)
					  : -FI_EINVAL;
	bool locked;

	if (ret || !pollset->domain->collective || !coll_poller_of(member))
		return ret;
	locked = coll_domain_enter(pollset->domain);
	if (!coll_refs_has(&pollset->members, member)) {
		ret = coll_refs_add(&pollset->members, member);
		object->users += !ret;
	}
	coll_domain_leave(pollset->domain, locked);
	if (ret)
		poll_del(fid, member, 0);
	return ret;
}

static int pollset_close(struct fid *fid)
{
	struct coll_pollset *pollset = coll_wrapper(fid, coll_pollset);
	int ret = coll_object_close(&pollset->object);

	if (ret)
		return ret;
	for (size_t i = 0; i < pollset->members.count; i++)
		coll_object_of(pollset->members.items[i])->users--;
	free(pollset->members.items);
	free(pollset);
	return 0;
}

static struct fi_ops pollset_fid_ops = {
	COLL_FID_OPS,
	.close = pollset_close,
	.bind = coll_object_bind,
	.control = coll_object_control,
	.ops_open = coll_object_ops_open,
};

static struct fi_ops_poll pollset_ops = {
	.size = sizeof(struct fi_ops_poll),
	.poll = poll_members,
	.poll_add = poll_add,
	.poll_del = poll_del,
};

int coll_pollset_open(struct fid_domain *fid, struct fi_poll_attr *attr, struct fid_poll **opened)
{
	struct coll_domain *domain = coll_wrapper(fid, coll_domain);
	struct coll_pollset *pollset;
	int ret;

	if (!opened)
		return COLL_REFUSE_NULL(FI_LOG_DOMAIN);
	pollset = calloc(1, sizeof(*pollset));
	ret = pollset ? fi_poll_open(domain->lower, attr, &pollset->lower) : -FI_ENOMEM;
	if (ret) {
		free(pollset);
		return ret;
	}
	coll_object_init(&pollset->object, FI_CLASS_POLL, &pollset_fid_ops, NULL,
			 &pollset->lower->fid, &domain->object);
	pollset->fid.ops = &pollset_ops;
	pollset->domain = domain;
	*opened = &pollset->fid;
	return 0;
}
