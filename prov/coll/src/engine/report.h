/* SPDX-License-Identifier: BSD-2-Clause */
/* Times a context's calls for FI_OFI_COLL_REPORT. The context's lock guards a report. */
#ifndef COLL_REPORT_H
#define COLL_REPORT_H

#include "engine/state.h"

int coll_report_open(const char *path, struct coll_report **report);
/* The context's first group stands for the job. Later calls change nothing. */
void coll_report_name(struct coll_report *report, uint64_t job, const struct coll_group *group);
void coll_report_call(const struct coll_group *group, const struct coll_request *request,
		      uint64_t cycles);
void coll_report_note(struct coll_report *report, const char *call, const char *reason);
/* Adds this process to the file, as its exit would. NULL is ignored. */
void coll_report_close(struct coll_report *report);

#endif
