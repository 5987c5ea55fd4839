/* SPDX-License-Identifier: BSD-2-Clause */
/* Wait sets: the lower provider's, with the members' own descriptors beside it. */
#include "provider/progress/waitset.h"

#include "provider/objects/extensions.h"

struct coll_waitset {
	struct coll_object object;
	struct fid_wait fid;
	struct fid_wait *lower;
	struct coll_waiter waiter;
	/* Taken before any other lock. */
	pthread_mutex_t lock;
	struct coll_refs members;
};

struct coll_waiter *coll_waitset_waiter(struct fid *fid)
{
	return &coll_wrapper(fid, coll_waitset)->waiter;
}

int coll_waitset_lower(enum fi_wait_obj wait_obj, struct fid_wait **wait_set,
		       struct coll_waitset **waitset)
{
	*waitset = NULL;
	if (wait_obj != FI_WAIT_SET)
		return 0;
	if (!coll_object_check((struct fid *) *wait_set, FI_CLASS_WAIT))
		return -FI_EINVAL;
	*waitset = coll_wrapper(*wait_set, coll_waitset);
	*wait_set = (*waitset)->lower;
	return 0;
}

/* A NULL member has nothing of the layer's to wait for. */
int coll_waitset_enter(struct coll_waitset *waitset, struct coll_waiter *member)
{
	int ret = 0;

	pthread_mutex_lock(&waitset->lock);
	if (member)
		ret = coll_waiter_watch(&waitset->waiter, member->epoll_fd)
			      ? coll_refs_add(&waitset->members, member)
			      : -FI_ENOMEM;
	waitset->object.users += !ret;
	pthread_mutex_unlock(&waitset->lock);
	return ret;
}

void coll_waitset_leave(struct coll_waitset *waitset, struct coll_waiter *member)
{
	pthread_mutex_lock(&waitset->lock);
	coll_refs_remove(&waitset->members, member);
	waitset->object.users--;
	pthread_mutex_unlock(&waitset->lock);
}

static int waitset_arm(struct coll_waiter *waiter)
{
	struct coll_waitset *waitset = coll_container(waiter, struct coll_waitset, waiter);
	int limit_ms = -1;

	pthread_mutex_lock(&waitset->lock);
	for (size_t i = 0; i < waitset->members.count; i++)
		limit_ms = coll_shorter_wait(limit_ms, coll_waiter_arm(waitset->members.items[i]));
	pthread_mutex_unlock(&waitset->lock);
	return limit_ms;
}

/* fi_wait may return when no member has anything, so any sign of life ends it. */
static ssize_t try_wait(void *arg, bool *moved)
{
	struct coll_waitset *waitset = arg;
	int ret;

	if (!waitset_arm(&waitset->waiter))
		return 0;
	ret = fi_wait(waitset->lower, 0);
	return ret == -FI_ETIMEDOUT ? -FI_EAGAIN : ret;
}

static int waitset_wait(struct fid_wait *fid, int timeout)
{
	struct coll_waitset *waitset = coll_wrapper(fid, coll_waitset);
	ssize_t ret = coll_waiter_wait(&waitset->waiter, timeout, try_wait, waitset);

	return ret == -FI_EAGAIN ? -FI_ETIMEDOUT : (int) ret;
}

static int waitset_close(struct fid *fid)
{
	struct coll_waitset *waitset = coll_wrapper(fid, coll_waitset);
	int ret = coll_object_close(&waitset->object);

	if (!ret) {
		coll_waiter_close(&waitset->waiter);
		pthread_mutex_destroy(&waitset->lock);
		free(waitset);
	}
	return ret;
}

static int waitset_control(struct fid *fid, int command, void *arg)
{
	return coll_waiter_control(coll_waitset_waiter(fid), fid, command, arg);
}

static struct fi_ops waitset_fid_ops = {
	COLL_FID_OPS,
	.close = waitset_close,
	.bind = coll_object_bind,
	.control = waitset_control,
	.ops_open = coll_object_ops_open,
};

static struct fi_ops_wait waitset_ops = { .size = sizeof(struct fi_ops_wait),
					  .wait = waitset_wait };

int coll_waitset_open(struct fid_fabric *fid, struct fi_wait_attr *attr, struct fid_wait **opened)
{
	struct coll_fabric *fabric = coll_wrapper(fid, coll_fabric);
	enum fi_wait_obj wait_obj = FI_WAIT_UNSPEC;
	struct coll_waitset *waitset;
	int ret;

	if (!attr || !opened)
		return COLL_REFUSE_NULL(FI_LOG_FABRIC);
	waitset = calloc(1, sizeof(*waitset));
	ret = waitset ? fi_wait_open(fabric->lower, attr, &waitset->lower) : -FI_ENOMEM;
	if (ret) {
		free(waitset);
		return ret;
	}
	coll_object_init(&waitset->object, FI_CLASS_WAIT, &waitset_fid_ops, NULL,
			 &waitset->lower->fid, &fabric->object);
	waitset->fid.ops = &waitset_ops;
	waitset->waiter.arm = waitset_arm;
	pthread_mutex_init(&waitset->lock, NULL);
	if (attr->wait_obj != FI_WAIT_UNSPEC ||
	    fi_control(&waitset->lower->fid, FI_GETWAITOBJ, &wait_obj))
		wait_obj = attr->wait_obj;
	ret = coll_waiter_open(&waitset->waiter, wait_obj, fabric->lower, fabric->descriptors_wake,
			       &waitset->lower->fid);
	if (ret)
		waitset_close(&waitset->fid.fid);
	else
		*opened = &waitset->fid;
	return ret;
}
