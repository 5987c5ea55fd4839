/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Ranks end at different times, and some die, so they meet in a file and not in a collective. Each
 * adds its tally to the job's file of parts under a lock, and writes the report on those that are
 * there by then.
 */
#include "engine/report.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "algo/kinds.h"
#include "base/file.h"
#include "engine/report_text.h"
#include "engine/request.h"

/* In a larger job, only the last rank and each power of two rewrite the report. */
#define ALWAYS_REWRITTEN 64
#define CACHED_ROWS 64

struct coll_report {
	struct coll_list entry;
	char *path;
	uint64_t job;
	struct coll_tally_rank own;
	struct coll_epoch epoch;
	struct coll_tally tally;
	struct coll_tally_row *cached[CACHED_ROWS];
};

struct parts_head {
	uint64_t job, ranks;
};

/* Those that have not been written yet. */
static struct coll_list reports = { &reports, &reports };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void destroy(struct coll_report *report)
{
	coll_tally_cleanup(&report->tally);
	free(report->path);
	free(report);
}

/* The program may change its folder before it ends. */
int coll_report_open(const char *path, struct coll_report **opened)
{
	struct coll_report *report = calloc(1, sizeof(*report));
	char folder[PATH_MAX];

	if (!report)
		return -FI_ENOMEM;
	if (*path == '/' || !getcwd(folder, sizeof(folder)))
		*folder = '\0';
	if (asprintf(&report->path, "%s%s%s", folder, *folder ? "/" : "", path) < 0) {
		free(report);
		return -FI_ENOMEM;
	}
	coll_list_init(&report->entry);
	*opened = report;
	return 0;
}

void coll_report_name(struct coll_report *report, uint64_t job, const struct coll_group *group)
{
	if (!report || report->tally.size)
		return;
	report->job = job;
	report->tally.size = coll_group_size(group);
	report->own.rank = coll_group_rank(group);
	report->own.pid = getpid();
	gethostname(report->own.host, HOST_NAME_MAX);
	report->epoch = coll_epoch_now();
	pthread_mutex_lock(&mutex);
	coll_list_append(&reports, &report->entry);
	pthread_mutex_unlock(&mutex);
}

/* Four for each doubling. */
static uint64_t size_class_of(uint64_t bytes)
{
	uint32_t log = 63 - __builtin_clzll(bytes | 4);

	return 4 * log + (bytes >> (log - 2)) - 4;
}

static __attribute__((noinline)) struct coll_tally_row *find_row(const struct coll_group *group,
								 const struct coll_request *request,
								 uint32_t kind, uint64_t key)
{
	struct coll_tally_row like;

	memset(&like, 0, offsetof(struct coll_tally_row, bins));
	like.key = key;
	like.kind = kind;
	like.algorithm = request->schedule->choice.index;
	like.ranks = coll_group_size(group);
	like.least_bytes = request->bytes;
	return coll_tally_row(&group->engine->report->tally, &like);
}

void coll_report_call(const struct coll_group *group, const struct coll_request *request,
		      uint64_t cycles)
{
	uint32_t kind = group->is_pair ? COLL_TALLY_MESSAGE : request->schedule->call.kind;
	/* Where the ranks of a call have no common size, they must still share a row. */
	size_t bytes =
		coll_kind_is(request->schedule->call.kind, COLL_KIND_UNSIZED) ? 0 : request->bytes;
	uint64_t key = (uint64_t) coll_group_size(group) << 32 | kind << 24 |
		       request->schedule->choice.index << 16 | size_class_of(bytes);
	struct coll_tally_row **cached =
		&group->engine->report->cached[(key * 0x9e3779b97f4a7c15ULL >> 32) % CACHED_ROWS];
	struct coll_tally_row *row = *cached;
	struct coll_tally_bin *bin;

	if (request->stats == &group->stats[COLL_KIND_COUNT])
		return;
	if (coll_unlikely(!row || row->key != key))
		row = *cached = find_row(group, request, kind, key);
	if (!row)
		return;
	row->least_bytes = MIN(row->least_bytes, request->bytes);
	row->most_bytes = MAX(row->most_bytes, request->bytes);
	bin = &row->bins[coll_tally_bin_of(cycles)];
	bin->calls++;
	bin->time += cycles;
}

void coll_report_note(struct coll_report *report, const char *call, const char *reason)
{
	struct coll_tally_note note = { .calls = 1 };

	strncpy(note.call, call, sizeof(note.call) - 1);
	strncpy(note.reason, reason, sizeof(note.reason) - 1);
	coll_tally_add_note(&report->tally, &note);
}

/* Closes a stream of open_memstream's, and writes its text at the descriptor's offset. */
static bool write_out(FILE *stream, char **text, const size_t *len, int fd)
{
	bool written = !fclose(stream) && fd >= 0;

	if (written && lseek(fd, 0, SEEK_CUR) + *len > coll_file_size_limit()) {
		errno = EFBIG;
		written = false;
	}
	written = written && write(fd, *text, *len) == (ssize_t) *len;
	free(*text);
	return written;
}

static bool write_report(const struct coll_report *report, FILE *parts)
{
	const char *suffix = strrchr(report->path, '.');
	struct coll_tally all = { .size = report->tally.size };
	bool written;
	size_t len;
	char *text;
	FILE *stream = open_memstream(&text, &len);
	int fd;

	if (!stream)
		return false;
	fseek(parts, sizeof(struct parts_head), SEEK_SET);
	while (coll_tally_read(&all, parts))
		;
	if (all.rank_count)
		coll_report_print(&all, suffix && !strcasecmp(suffix, ".json"), stream);
	coll_tally_cleanup(&all);
	fd = open(report->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	written = write_out(stream, &text, &len, fd);
	return fd >= 0 && !close(fd) && written;
}

/* What another job has left is dropped. Returns how many ranks the file then has, or 0. */
static uint64_t add_part(struct coll_report *report, int fd)
{
	const uint64_t many = 1000000000;
	struct parts_head head;
	size_t len;
	char *text;
	FILE *stream;

	if (pread(fd, &head, sizeof(head), 0) != sizeof(head) || head.job != report->job) {
		head = (struct parts_head){ report->job, 0 };
		if (ftruncate(fd, 0))
			return 0;
	}
	lseek(fd, head.ranks ? 0 : sizeof(head), head.ranks ? SEEK_END : SEEK_SET);
	stream = open_memstream(&text, &len);
	if (!stream)
		return 0;
	report->own.lifetime = coll_now_ns() - report->epoch.ns;
	coll_tally_write(&report->tally, &report->own,
			 (double) coll_cycles_to_ns(&report->epoch, many) / many, stream);
	head.ranks++;
	return write_out(stream, &text, &len, fd) &&
			       pwrite(fd, &head, sizeof(head), 0) == sizeof(head)
		       ? head.ranks
		       : 0;
}

static bool merge(struct coll_report *report, FILE *parts, const char *parts_path)
{
	uint64_t ranks = flock(fileno(parts), LOCK_EX) ? 0 : add_part(report, fileno(parts));
	bool is_last = ranks == report->tally.size;

	if (!ranks)
		return false;
	if (is_last)
		unlink(parts_path);
	return (!is_last && ranks > ALWAYS_REWRITTEN && !powerof2(ranks)) ||
	       write_report(report, parts);
}

/* The mutex is held. A child of fork does not speak for its parent. */
static void deliver(struct coll_report *report)
{
	char parts_path[PATH_MAX + 32];
	FILE *parts;
	int fd;

	if (coll_list_empty(&report->entry))
		return;
	coll_list_remove(&report->entry);
	if (report->own.pid != (uint32_t) getpid())
		return;
	snprintf(parts_path, sizeof(parts_path), "%s.%08x.parts", report->path,
		 (uint32_t) report->job);
	fd = open(parts_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	parts = fd < 0 ? NULL : fdopen(fd, "r");
	if (!parts || !merge(report, parts, parts_path))
		coll_alert("FI_OFI_COLL_REPORT: rank %u cannot write %s: %s", report->own.rank,
			   report->path, strerror(errno));
	if (parts)
		fclose(parts);
	else if (fd >= 0)
		close(fd);
}

void coll_report_close(struct coll_report *report)
{
	if (!report)
		return;
	pthread_mutex_lock(&mutex);
	deliver(report);
	pthread_mutex_unlock(&mutex);
	destroy(report);
}

/* For a program that never closes its context. */
__attribute__((destructor)) static void deliver_all(void)
{
	if (pthread_mutex_trylock(&mutex))
		return;
	while (!coll_list_empty(&reports))
		deliver(coll_list_first(&reports, struct coll_report, entry));
	pthread_mutex_unlock(&mutex);
}
