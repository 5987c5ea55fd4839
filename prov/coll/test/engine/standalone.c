/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The core with no libfabric. A few processes join over socket pairs, and run collectives, a
 * duplicate and a split over shared memory.
 */
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/engine.h"
#include "engine/post.h"
#include "group/context.h"
#include "group/inbox.h"
#include "group/join.h"
#include "group/split.h"

#define MEMBERS 4
#define COUNT 50000
#define SECONDS 60
#define REQUIRE(condition) require(condition, #condition)

static struct coll_context ctx;
static uint32_t own, completions;
/* A member reads its first socket, and the others write to its second. */
static int sockets[MEMBERS][2];

static void require(bool condition, const char *text)
{
	if (condition)
		return;
	fprintf(stderr, "member %u: not true: %s\n", own, text);
	_exit(1);
}

static int send_message(struct coll_context *context, fi_addr_t addr, const void *message,
			size_t len, struct coll_send_id id, uint64_t expires_ms)
{
	return send(sockets[addr][1], message, len, 0) < 0 ? -errno : 0;
}

/* Every send has begun at once. */
static void cancel(struct coll_context *context, uint32_t owner)
{
}

static int refuse_remote(struct coll_context *context, struct coll_transport **remote)
{
	return -FI_ENOSYS;
}

static void complete(struct coll_engine *engine, void *context, bool wants_completion,
		     const struct coll_error *error)
{
	REQUIRE(!error);
	completions++;
}

static void join_ended(struct coll_membership *membership, const struct coll_error *error)
{
	REQUIRE(!error);
}

static void progress(void)
{
	char buffer[COLL_JOIN_SLOT_SIZE] = { 0 };

	if (recv(sockets[own][0], buffer, sizeof(buffer), MSG_DONTWAIT) > 0)
		coll_inbox_receive(&ctx, buffer);
	coll_engine_progress(&ctx.engine);
	coll_context_progress(&ctx);
	sched_yield();
}

static void run(struct coll_membership *group, enum fi_coll_kind kind, const uint64_t *input,
		uint64_t *result, size_t count)
{
	struct coll_desc desc = { .what = { kind, FI_UINT64, kind == FI_COLL_ALLREDUCE ? FI_SUM : 0,
					    0 },
				  .input = input,
				  .result = result,
				  .count = count };

	while (!group->joined)
		progress();
	completions = 0;
	REQUIRE(!coll_post(&group->group, &desc));
	while (!completions)
		progress();
	REQUIRE(completions == 1);
}

static void check_group(struct coll_membership *group, const uint64_t *members, uint32_t size)
{
	static uint64_t input[COUNT], result[COUNT];
	uint64_t sum = 0;

	for (size_t i = 0; i < COUNT; i++)
		input[i] = own + i;
	run(group, FI_COLL_ALLGATHER, input, result, 1);
	REQUIRE(coll_group_size(&group->group) == size);
	for (uint32_t rank = 0; rank < size; rank++) {
		REQUIRE(result[rank] == members[rank]);
		sum += members[rank];
	}
	run(group, FI_COLL_ALLREDUCE, input, result, COUNT);
	for (size_t i = 0; i < COUNT; i++)
		REQUIRE(result[i] == sum + size * i);
}

static bool is_mapped(const char *name)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX];
	bool found = false;

	REQUIRE(maps);
	while (fgets(line, sizeof(line), maps))
		found |= strstr(line, name) != NULL;
	fclose(maps);
	return found;
}

static void open_context(struct coll_directory *directory, struct coll_set *everyone)
{
	static const struct coll_bootstrap_ops ops = { .send = send_message,
						       .cancel = cancel,
						       .open_remote = refuse_remote };

	ctx.engine.complete = complete;
	ctx.join_ended = join_ended;
	ctx.bootstrap = &ops;
	ctx.message_max = COLL_JOIN_SLOT_SIZE;
	ctx.directory = directory;
	ctx.name = coll_name_digest(directory, &own);
	REQUIRE(!coll_context_init(&ctx));
	for (uint32_t name = 0; name < MEMBERS; name++)
		REQUIRE(!coll_directory_add(directory, name, &name) &&
			!coll_set_insert(everyone, name));
}

static void run_member(void)
{
	static const uint64_t all[] = { 0, 1, 2, 3 }, halves[][2] = { { 2, 0 }, { 3, 1 } };
	static struct coll_membership world, copy, half;
	struct coll_directory directory = { .name_len = sizeof(own) };
	struct coll_set everyone = { 0 };

	alarm(SECONDS);
	open_context(&directory, &everyone);
	REQUIRE(!coll_join_set(&world, &ctx, &everyone, NULL, 0, false));
	check_group(&world, all, MEMBERS);
	REQUIRE(!coll_duplicate(&copy, &world));
	coll_context_close_group(&world);
	check_group(&copy, all, MEMBERS);
	REQUIRE(!coll_split(&half, &copy, (int32_t) own % 2, -(int32_t) own));
	check_group(&half, halves[own % 2], 2);
	REQUIRE(is_mapped("/libc.so") && !is_mapped("/libfabric.so"));
	coll_context_close_group(&copy);
	coll_context_close_group(&half);
	coll_context_cleanup(&ctx);
	coll_set_cleanup(&everyone);
	coll_directory_cleanup(&directory);
}

int main(void)
{
	bool failed = false;
	int status;

	unsetenv("FI_OFI_COLL_SHM");
	for (size_t i = 0; i < MEMBERS; i++)
		REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets[i]));
	for (; own < MEMBERS; own++) {
		pid_t child = fork();

		REQUIRE(child >= 0);
		if (!child) {
			run_member();
			return 0;
		}
	}
	while (wait(&status) > 0)
		failed |= status != 0;
	return failed;
}
