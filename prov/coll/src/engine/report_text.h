/* SPDX-License-Identifier: BSD-2-Clause */
/* Lays out a job's report. */
#ifndef COLL_REPORT_TEXT_H
#define COLL_REPORT_TEXT_H

#include "engine/tally.h"

/* The tally has at least one rank. Its rows and ranks are sorted on the way. */
void coll_report_print(struct coll_tally *tally, bool as_json, FILE *file);

#endif
