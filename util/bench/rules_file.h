/* SPDX-License-Identifier: BSD-2-Clause */
/* Collects the tuner's winners, and writes them for FI_OFI_COLL_RULES. */
#ifndef BENCH_RULES_FILE_H
#define BENCH_RULES_FILE_H

#include "options.h"

/* Sizes double, so a collective has fewer of them than size_t has bits. */
#define MAX_RULES ((COLLECTIVE_COUNT + 1) * 64)

struct rules_file {
	int ranks;
	size_t count;
	struct rule {
		/* A collective and its algorithm, or MOVER_NAME and a copy protocol. */
		const char *subject, *choice;
		size_t first_byte, last_byte;
	} rules[MAX_RULES];
	size_t parameter_count;
	/* Of the cost model. */
	struct parameter {
		const char *name;
		double value;
	} parameters[8];
};

/* The choice holds from `bytes` until twice that. Add each subject's sizes in order. */
void rules_file_add(struct rules_file *file, const char *subject, size_t bytes, const char *choice);

/* Both explain a failure on stderr, and return nonzero. The check lets a long run fail early. */
int rules_file_check(const char *path);
/* `path` is replaced whole, or else left as it was while the rules go to stderr. */
int rules_file_write(const struct rules_file *file, const char *path, const char *machine);

#endif
