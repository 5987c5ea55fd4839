/* SPDX-License-Identifier: BSD-2-Clause */
/* Merges winners into ranges, and writes them under a temporary name that is then renamed. */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rules_file.h"

void rules_file_add(struct rules_file *file, const char *subject, size_t bytes, const char *choice)
{
	struct rule *last = file->count ? &file->rules[file->count - 1] : NULL;

	if (!last || strcmp(last->subject, subject) != 0 || strcmp(last->choice, choice) != 0 ||
	    last->last_byte + 1 != bytes) {
		last = &file->rules[file->count++];
		*last = (struct rule){ .subject = subject, .choice = choice, .first_byte = bytes };
	}
	last->last_byte = bytes ? 2 * bytes - 1 : 0;
}

struct draft {
	/* The file to replace, which is not the link that may lead to it. */
	char target[PATH_MAX];
	char path[PATH_MAX + 32];
	FILE *stream;
};

static bool open_draft(struct draft *draft, const char *path)
{
	struct stat old;
	bool exists = !stat(path, &old);

	if (exists ? !S_ISREG(old.st_mode) : !lstat(path, &old)) {
		warnx("cannot write '%s': it is not a regular file", path);
		return false;
	}
	if (!realpath(path, draft->target))
		snprintf(draft->target, sizeof(draft->target), "%s", path);
	snprintf(draft->path, sizeof(draft->path), "%s.%d.draft", draft->target, getpid());
	draft->stream = fopen(draft->path, "wx");
	if (!draft->stream)
		warn("cannot write '%s'", path);
	else if (exists)
		fchmod(fileno(draft->stream), old.st_mode & ACCESSPERMS);
	return draft->stream;
}

int rules_file_check(const char *path)
{
	struct draft draft;

	if (!open_draft(&draft, path))
		return 1;
	fclose(draft.stream);
	unlink(draft.path);
	return 0;
}

static void print_rules(FILE *stream, const struct rules_file *file, const char *machine)
{
	fprintf(stream, "# Measured by fi_coll_tune on %s\nversion %d\n", machine,
		file->parameter_count ? 2 : 1);
	for (size_t i = 0; i < file->parameter_count; i++)
		fprintf(stream, MODEL_NAME " %s %.3g\n", file->parameters[i].name,
			file->parameters[i].value);
	fprintf(stream, "%-16s %-6s %-20s %s\n", "# collective", "ranks", "bytes", "algorithm");
	for (const struct rule *rule = file->rules; rule < file->rules + file->count; rule++) {
		char bytes[48] = "*";

		if (rule->last_byte)
			snprintf(bytes, sizeof(bytes), "%zu-%zu", rule->first_byte,
				 rule->last_byte);
		fprintf(stream, "%-16s %-6d %-20s %s\n", rule->subject, file->ranks, bytes,
			rule->choice);
	}
}

static bool replace(const struct rules_file *file, const char *path, const char *machine)
{
	struct draft draft;
	bool failed;

	if (!open_draft(&draft, path))
		return false;
	print_rules(draft.stream, file, machine);
	failed = fflush(draft.stream) || ferror(draft.stream) || fsync(fileno(draft.stream));
	failed |= fclose(draft.stream) != 0;
	if (!failed && !rename(draft.path, draft.target))
		return true;
	warn("cannot write '%s'", path);
	unlink(draft.path);
	return false;
}

int rules_file_write(const struct rules_file *file, const char *path, const char *machine)
{
	if (replace(file, path, machine))
		return 0;
	/* They may have taken hours to measure. */
	warnx("the rules are:");
	print_rules(stderr, file, machine);
	return 1;
}
