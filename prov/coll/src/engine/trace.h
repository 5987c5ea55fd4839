/* SPDX-License-Identifier: BSD-2-Clause */
/* A file of every work item that a member runs, in the JSON trace format that Perfetto opens. */
#ifndef COLL_TRACE_H
#define COLL_TRACE_H

struct coll_task;
struct coll_trace;

/* Says on stderr why the folder cannot be used. */
int coll_trace_open(const char *folder, struct coll_trace **trace);
/* Takes NULL too. */
void coll_trace_close(struct coll_trace *trace);

/* For a task that has just finished, in an engine that has a trace. */
void coll_trace_task(const struct coll_task *task);

#endif
