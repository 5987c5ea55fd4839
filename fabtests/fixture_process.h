/* SPDX-License-Identifier: BSD-2-Clause */
/* What a test needs of its own process: another environment, its stderr, heap and files. */
#ifndef FIXTURE_PROCESS_H
#define FIXTURE_PROCESS_H

#include "fixture.h"

/* Runs a program with its stdout dropped, and returns its wait status. */
int run_quietly(const char *const *argv);

/*
 * libfabric reads some variables only once. In a `.ranks = 1` test, this runs the test again in a
 * new program with the variable set, and returns true; in that program it returns false.
 */
bool reran_with(const char *variable, const char *value);

/* What is written to stderr between the two. The text holds until the next capture. */
void stderr_capture(void);
const char *stderr_release(void);

/* Under a sanitizer, whose allocator has no such setting, asks for huge pages for large blocks. */
void use_huge_pages(void);
/* Under LeakSanitizer, what this thread allocates between `true` and `false` may be lost. */
void excuse_leaks(bool excused);

/* Has the kernel send this process the signal. */
void signal_self_after(int signal, long nanoseconds);

/* A new, empty folder of this rank's, and its removal with all that it holds. */
char *scratch_create(void);
void scratch_remove(char *folder);

/* Entries whose names match a shell pattern; 0 if the folder is missing. */
size_t count_entries(const char *folder, const char *pattern);
/* Lines of a file that hold this text. */
size_t count_lines(const char *path, const char *text);

#endif
