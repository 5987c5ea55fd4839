/* SPDX-License-Identifier: BSD-2-Clause */
/* What all of the strict provider's objects share: breaches, the lock and the seeded schedule. */
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "strict.h"

static atomic_long calls_until_failure, messages_until_cut;

void strict_breach(const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrong when given several files */
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "strict: breach: %s\n", text);
	abort();
}

void strict_lock(struct strict_domain *domain)
{
	if (domain->serialized)
		strict_require(!pthread_mutex_trylock(&domain->lock),
			       "two threads are in a domain that is not FI_THREAD_SAFE");
	else
		pthread_mutex_lock(&domain->lock);
}

void strict_unlock(struct strict_domain *domain)
{
	pthread_mutex_unlock(&domain->lock);
}

/* Knuth's MMIX generator, whose high bits are the good ones. */
uint64_t strict_random(struct strict_domain *domain)
{
	domain->random = domain->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return domain->random >> 32;
}

long strict_fail_nth(long n)
{
	return atomic_exchange(&calls_until_failure, n);
}

long strict_cut_nth(long n)
{
	return atomic_exchange(&messages_until_cut, n);
}

static bool runs_out(atomic_long *count)
{
	long left = *count;

	while (left && !atomic_compare_exchange_weak(count, &left, left - 1))
		;
	return left == 1;
}

bool strict_cuts(void)
{
	return runs_out(&messages_until_cut);
}

bool strict_fails(struct strict_domain *domain)
{
	if (runs_out(&calls_until_failure))
		return true;
	return domain && domain->settings.fail_one_in &&
	       strict_random(domain) % domain->settings.fail_one_in == 0;
}

void *strict_open(struct strict_domain *domain, size_t size, size_t fclass, struct fi_ops *ops,
		  void *context)
{
	struct fid *fid;

	strict_lock(domain);
	fid = strict_fails(domain) ? NULL : calloc(1, size);
	if (fid) {
		fid->fclass = fclass;
		fid->context = context;
		fid->ops = ops;
		domain->users++;
	}
	strict_unlock(domain);
	return fid;
}

void strict_close(struct strict_domain *domain, struct fid *fid, const int *users, const char *what)
{
	strict_lock(domain);
	strict_require(!users || !*users, "%s was closed while in use", what);
	domain->users--;
	strict_unlock(domain);
	free(fid);
}

bool strict_nap(int *waited, int timeout)
{
	if (timeout >= 0 && (*waited)++ >= timeout)
		return false;
	usleep(1000);
	return true;
}

ssize_t strict_nosys(void)
{
	return -FI_ENOSYS;
}

int strict_tostr(const struct fid *fid, char *buf, size_t length)
{
	return -FI_ENOSYS;
}

bool strict_is_own(const struct fid *fid)
{
	return fid->ops->tostr == strict_tostr;
}

struct strict_counts strict_counted;

const struct strict_counts *strict_counts(void)
{
	return &strict_counted;
}
