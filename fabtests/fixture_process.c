/* SPDX-License-Identifier: BSD-2-Clause */
/* Reruns a test in another environment, and looks after this process's stderr, heap and files. */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "fixture_process.h"

#define RERUN_MARK "FI_COLL_TEST_RERUN"

static int real_stderr, capture;

int run_quietly(const char *const *argv)
{
	posix_spawn_file_actions_t quiet;
	int status, error;
	pid_t pid;

	CHECK_OK(posix_spawn_file_actions_init(&quiet));
	CHECK_OK(posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0));
	error = posix_spawnp(&pid, argv[0], &quiet, NULL, (char **) argv, environ);
	CHECK_THAT(!error, "cannot run %s: %s", argv[0], strerror(error));
	posix_spawn_file_actions_destroy(&quiet);
	CHECK_EQ(waitpid(pid, &status, 0), pid);
	return status;
}

bool reran_with(const char *variable, const char *value)
{
	const char *argv[] = { "/proc/self/exe", "-p", job.provider, job.test->name, NULL };

	if (getenv(RERUN_MARK))
		return false;
	CHECK_OK(setenv(RERUN_MARK, "1", 1) || setenv(variable, value, 1));
	CHECK_THAT(!run_quietly(argv), "it failed with %s=%s", variable, value);
	return true;
}

void stderr_capture(void)
{
	real_stderr = dup(STDERR_FILENO);
	capture = memfd_create("stderr", 0);
	CHECK(real_stderr >= 0 && capture >= 0);
	CHECK_EQ(dup2(capture, STDERR_FILENO), STDERR_FILENO);
}

const char *stderr_release(void)
{
	static char text[8192];
	ssize_t length = pread(capture, text, sizeof(text) - 1, 0);

	CHECK_EQ(dup2(real_stderr, STDERR_FILENO), STDERR_FILENO);
	close(real_stderr);
	close(capture);
	CHECK(length >= 0);
	text[length] = '\0';
	return text;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): GCC has no header for it */
__attribute__((weak)) int
__sanitizer_install_malloc_and_free_hooks(void (*allocated)(const volatile void *, size_t),
					  void (*freed)(const volatile void *));

static void advise_huge_pages(const volatile void *block, size_t size)
{
	uintptr_t start = (uintptr_t) block;

	if (size >= 2 * MIB)
		madvise((void *) (start - start % getpagesize()), size, MADV_HUGEPAGE);
}

static void ignore_free(const volatile void *block)
{
}

void use_huge_pages(void)
{
	if (__sanitizer_install_malloc_and_free_hooks)
		__sanitizer_install_malloc_and_free_hooks(advise_huge_pages, ignore_free);
}

void excuse_leaks(bool excused)
{
#ifdef __SANITIZE_ADDRESS__
	if (excused)
		__lsan_disable();
	else
		__lsan_enable();
#endif
}

void signal_self_after(int signal, long nanoseconds)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal };
	struct itimerspec delay = { .it_value = { nanoseconds / 1000000000,
						  nanoseconds % 1000000000 } };
	timer_t timer;

	CHECK_OK(timer_create(CLOCK_MONOTONIC, &event, &timer));
	CHECK_OK(timer_settime(timer, 0, &delay, NULL));
}

char *scratch_create(void)
{
	char *folder;

	CHECK(asprintf(&folder, "%s/fabtests.XXXXXX", getenv("TMPDIR") ?: "/tmp") > 0);
	CHECK(mkdtemp(folder));
	return folder;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

void scratch_remove(char *folder)
{
	CHECK_OK(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS));
	free(folder);
}

size_t count_entries(const char *folder, const char *pattern)
{
	DIR *listing = opendir(folder);
	const struct dirent *entry;
	size_t count = 0;

	if (!listing)
		return 0;
	while ((entry = readdir(listing)))
		count += !fnmatch(pattern, entry->d_name, 0);
	closedir(listing);
	return count;
}

size_t count_lines(const char *path, const char *text)
{
	FILE *file = fopen(path, "r");
	size_t count = 0, room = 0;
	char *line = NULL;

	CHECK_THAT(file, "cannot read %s", path);
	while (getline(&line, &room, file) > 0)
		count += !!strstr(line, text);
	free(line);
	fclose(file);
	return count;
}
