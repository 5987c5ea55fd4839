/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A member is a process of the trace, named for its rank in the first group that it used. Items
 * that overlap in time go on separate tracks of it.
 */
#include "engine/trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/request.h"

#define TRACKS 256
/* More than any one item and the end of the file take. */
#define MARGIN 1024

struct coll_trace {
	FILE *file;
	unsigned int id;
	bool named;
	/* How many more bytes `ulimit -f` allows. */
	size_t room;
	/* From the monotonic clock to the wall's, which hosts share. */
	uint64_t offset_ns;
	uint64_t track_ends[TRACKS];
};

int coll_trace_open(const char *folder, struct coll_trace **opened)
{
	static _Atomic unsigned int endpoints;
	struct coll_trace *trace = calloc(1, sizeof(*trace));
	char host[HOST_NAME_MAX + 1] = "", path[PATH_MAX];

	if (!trace)
		return -FI_ENOMEM;
	gethostname(host, sizeof(host) - 1);
	trace->id = (unsigned int) getpid();
	trace->offset_ns = coll_clock_read(CLOCK_REALTIME) - coll_now_ns();
	snprintf(path, sizeof(path), "%s/%s-%u-%u.json", folder, host, trace->id, endpoints++);
	mkdir(folder, 0777);
	trace->room = coll_file_size_limit();
	errno = EFBIG;
	trace->file = trace->room < MARGIN ? NULL : fopen(path, "we");
	if (!trace->file) {
		coll_alert("FI_OFI_COLL_TRACE: cannot write %s: %s", path, strerror(errno));
		free(trace);
		return -FI_EINVAL;
	}
	fputs("[\n", trace->file);
	*opened = trace;
	return 0;
}

void coll_trace_close(struct coll_trace *trace)
{
	bool failed;

	if (!trace)
		return;
	fputs("\n]\n", trace->file);
	failed = ferror(trace->file);
	if (fclose(trace->file) || failed)
		coll_alert("FI_OFI_COLL_TRACE: the trace could not be written in full");
	free(trace);
}

static unsigned int take_track(struct coll_trace *trace, uint64_t start, uint64_t end)
{
	unsigned int track = 0;

	while (track < TRACKS - 1 && trace->track_ends[track] > start)
		track++;
	trace->track_ends[track] = end;
	return track;
}

void coll_trace_task(const struct coll_task *task)
{
	static const char *const names[] = { [COLL_SEND] = "send",
					     [COLL_RECV] = "receive",
					     [COLL_RECV_REDUCE] = "receive-reduce",
					     [COLL_REDUCE] = "reduce",
					     [COLL_COPY] = "copy" };
	const struct coll_run *run = task->run;
	const struct coll_group *group = run->group;
	struct coll_trace *trace = group->engine->trace;
	uint64_t end = coll_now_ns(), start = task->started + trace->offset_ns;

	if (trace->room < MARGIN)
		return;
	if (!trace->named)
		trace->room -= fprintf(trace->file,
				       "{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":%u,"
				       "\"args\":{\"name\":\"rank %u\"}}",
				       trace->id, coll_group_rank(group));
	trace->named = true;
	trace->room -= fprintf(
		trace->file,
		",\n{\"name\":\"%s\",\"cat\":\"%s\",\"ph\":\"X\",\"pid\":%u,\"tid\":%u,"
		"\"ts\":%llu.%03u,\"dur\":%llu.%03u,\"args\":{\"algorithm\":\"%s\",\"group\":\"%"
		"08x\","
		"\"rank\":%u,\"seq\":%u,\"window\":%llu,\"item\":%td,\"peer\":%d,"
		"\"bytes\":%zu,\"collective_bytes\":%zu}}",
		names[task->item->kind], coll_kind_name(run->request->schedule->call.kind),
		trace->id, take_track(trace, task->started, end) + 1,
		(unsigned long long) (start / 1000), (unsigned int) (start % 1000),
		(unsigned long long) ((end - task->started) / 1000),
		(unsigned int) ((end - task->started) % 1000),
		coll_algo_name(run->request->schedule->choice.algo), group->label,
		coll_group_rank(group), run->request->seq, (unsigned long long) run->window,
		task - run->tasks, coll_item_is_message(task->item) ? (int) task->item->peer : -1,
		task->len, run->request->bytes);
	if (trace->room < MARGIN)
		coll_alert("FI_OFI_COLL_TRACE: the trace ends here, at the limit on a file's size");
}
