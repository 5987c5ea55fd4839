/* SPDX-License-Identifier: BSD-2-Clause */
/* What every layer uses: small macros and the log. */
#ifndef COLL_BASE_H
#define COLL_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_log.h>

#define COLL_NAME "ofi_coll"
#define COLL_CACHE_LINE 64
#define COLL_KIB ((size_t) 1 << 10)
#define COLL_MIB ((size_t) 1 << 20)

#define coll_container(ptr, type, field) ((type *) ((char *) (ptr) -offsetof(type, field)))
#define coll_countof(array) (sizeof(array) / sizeof((array)[0]))
#define coll_likely(condition) __builtin_expect(!!(condition), 1)
#define coll_unlikely(condition) __builtin_expect(!!(condition), 0)

/* For the path of a small collective, where a call costs as much as the work. */
#define COLL_HOT inline __attribute__((always_inline))
#define COLL_COLD __attribute__((cold, noinline))

/* The front door sets these once, before it opens a context. Without `write` nothing is logged. */
extern struct coll_log_hooks {
	void (*write)(enum fi_log_level level, enum fi_log_subsys subsystem, const char *function,
		      int line, const char *text);
	/* Knows the codes that are libfabric's own. */
	const char *(*error_text)(int err);
} coll_log_hooks;

void coll_log(enum fi_log_level level, enum fi_log_subsys subsystem, const char *function, int line,
	      const char *format, ...) __attribute__((cold, format(printf, 5, 6)));
/* For a positive code. */
const char *coll_strerror(int err);

#define COLL_WARN(subsystem, ...) coll_log(FI_LOG_WARN, subsystem, __func__, __LINE__, __VA_ARGS__)
#define COLL_INFO(subsystem, ...) coll_log(FI_LOG_INFO, subsystem, __func__, __LINE__, __VA_ARGS__)
/* Logs why a call is refused, and is worth the negative code to return. */
#define COLL_REFUSE(err, subsystem, ...)           \
	({                                         \
		COLL_WARN(subsystem, __VA_ARGS__); \
		-(err);                            \
	})

/* No more memory can be locked or registered. libfabric 1.17 has no code for that. */
#define COLL_ENOLOCK ENOLCK

/* Whether a negative error says that this process has run out of something. */
static inline bool coll_is_shortage(int err)
{
	return err == -FI_ENOMEM || err == -COLL_ENOLOCK || err == -EMFILE || err == -ENFILE ||
	       err == -EFBIG;
}

/* For what a user must see whatever FI_LOG_LEVEL is: a bad setting, a job that stalls. */
void coll_alert(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Without the flag that names the CPU, compilers for x86 turn the builtin into a read. */
static COLL_HOT void coll_prefetch_for_write(const void *line)
{
#if defined(__x86_64__)
	__asm__ volatile("prefetchw %0" : : "m"(*(const char *) line));
#else
	__builtin_prefetch(line, 1);
#endif
}

/* memcpy, without the call where 32 bytes or fewer are copied. */
static COLL_HOT void coll_copy(void *to, const void *from, size_t len)
{
	const char *src = from;
	char *dst = to;

	if (len > 32) {
		memcpy(dst, src, len);
	} else if (len >= 16) {
		memcpy(dst, src, 16);
		memcpy(dst + len - 16, src + len - 16, 16);
	} else if (len >= 8) {
		memcpy(dst, src, 8);
		memcpy(dst + len - 8, src + len - 8, 8);
	} else if (len >= 4) {
		memcpy(dst, src, 4);
		memcpy(dst + len - 4, src + len - 4, 4);
	} else if (len) {
		dst[0] = src[0];
		dst[len / 2] = src[len / 2];
		dst[len - 1] = src[len - 1];
	}
}

#endif
