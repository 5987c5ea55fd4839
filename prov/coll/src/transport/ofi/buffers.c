/* SPDX-License-Identifier: BSD-2-Clause */
/* Registers buffers, and keeps those that are registered. */
#include "transport/ofi/buffers.h"

#define KEY_ATTEMPTS 64
#define MOST_IDLE (64 * COLL_MIB)

void coll_buffers_init(struct coll_buffers *buffers, const struct fi_info *info)
{
	/* FI_LOCAL_MR, the mode bit that said the same before API 1.5. */
	const uint64_t old_local_mr = 1ULL << 55;
	size_t key_size = info->domain_attr->mr_key_size;

	buffers->registers = info->domain_attr->mr_mode & FI_MR_LOCAL || info->mode & old_local_mr;
	/* Callers count their keys up from 0, so these count down from the top. */
	buffers->next_key = (key_size && key_size < 8 ? (1ULL << 8 * key_size) : UINT64_MAX) - 2;
	coll_list_init(&buffers->used);
	coll_list_init(&buffers->idle);
}

void coll_region_close(struct fid_mr **mr)
{
	if (*mr && !fi_close(&(*mr)->fid))
		*mr = NULL;
}

static int register_once(struct coll_buffers *buffers, void *bytes, size_t len, struct fid_mr **mr)
{
	int ret = -FI_ENOKEY;

	for (int i = 0; i < KEY_ATTEMPTS && ret == -FI_ENOKEY; i++)
		ret = fi_mr_reg(buffers->domain, bytes, len, FI_SEND | FI_RECV, 0,
				buffers->next_key--, 0, mr, NULL);
	if (ret) {
		*mr = NULL;
	} else if (buffers->ep) {
		ret = fi_mr_bind(*mr, &buffers->ep->fid, 0) ?: fi_mr_enable(*mr);
		if (ret)
			coll_region_close(mr);
	}
	return ret;
}

static void destroy(struct coll_buffers *buffers, struct coll_message_buffer *buffer)
{
	coll_list_remove(&buffer->entry);
	coll_region_close(&buffer->mr);
	if (buffer->bytes)
		coll_pool_put(buffers->pool, buffer->bytes, buffer->size);
	coll_pool_put(buffers->pool, buffer, sizeof(*buffer));
}

static void trim(struct coll_buffers *buffers, size_t keep)
{
	while (buffers->idle_bytes > keep) {
		struct coll_message_buffer *oldest =
			coll_container(buffers->idle.prev, struct coll_message_buffer, entry);

		buffers->idle_bytes -= oldest->size;
		destroy(buffers, oldest);
	}
}

/* Idle buffers count against the limit on locked memory. */
int coll_region_open(struct coll_buffers *buffers, void *bytes, size_t len, struct fid_mr **mr)
{
	int ret;

	*mr = NULL;
	ret = buffers->registers ? register_once(buffers, bytes, len, mr) : 0;
	if (ret && buffers->idle_bytes) {
		trim(buffers, 0);
		ret = register_once(buffers, bytes, len, mr);
	}
	return ret ? COLL_REFUSE(COLL_ENOLOCK, FI_LOG_MR, "cannot register %zu bytes: %s", len,
				 fi_strerror(-ret))
		   : 0;
}

static struct coll_message_buffer *take_idle(struct coll_buffers *buffers, size_t size)
{
	coll_list_foreach (&buffers->idle, struct coll_message_buffer, buffer, entry) {
		if (buffer->size != size)
			continue;
		buffers->idle_bytes -= size;
		buffer->users = 1;
		coll_list_remove(&buffer->entry);
		coll_list_append(&buffers->used, &buffer->entry);
		return buffer;
	}
	return NULL;
}

int coll_buffers_get(struct coll_buffers *buffers, size_t len, struct coll_message_buffer **got)
{
	size_t size = (size_t) 1 << coll_pool_order(len);
	struct coll_message_buffer *buffer = *got = take_idle(buffers, size);
	int ret;

	if (buffer)
		return 0;
	buffer = coll_pool_get(buffers->pool, sizeof(*buffer));
	if (!buffer)
		return -FI_ENOMEM;
	*buffer = (struct coll_message_buffer){ coll_pool_get(buffers->pool, size), size,
						.users = 1 };
	coll_list_append(&buffers->used, &buffer->entry);
	ret = buffer->bytes ? coll_region_open(buffers, buffer->bytes, size, &buffer->mr)
			    : -FI_ENOMEM;
	if (ret)
		destroy(buffers, buffer);
	else
		*got = buffer;
	return ret;
}

void coll_buffers_put(struct coll_buffers *buffers, struct coll_message_buffer *buffer)
{
	if (--buffer->users)
		return;
	if (!buffer->mr) {
		destroy(buffers, buffer);
		return;
	}
	coll_list_remove(&buffer->entry);
	coll_list_prepend(&buffers->idle, &buffer->entry);
	buffers->idle_bytes += buffer->size;
	trim(buffers, MOST_IDLE);
}

void coll_buffers_close_regions(struct coll_buffers *buffers)
{
	trim(buffers, 0);
	coll_list_foreach (&buffers->used, struct coll_message_buffer, buffer, entry)
		coll_region_close(&buffer->mr);
}

void coll_buffers_cleanup(struct coll_buffers *buffers)
{
	trim(buffers, 0);
	coll_list_foreach_safe (&buffers->used, struct coll_message_buffer, buffer, entry)
		destroy(buffers, buffer);
}
