/* SPDX-License-Identifier: BSD-2-Clause */
/* Offers, members that close, die or fork, and segments that are let go. */
#include <dirent.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "node.h"

#define LEN (64 * COLL_KIB)

TestSuite(lives, .fini = close_node, .timeout = 120);

static struct coll_offer offer(uint32_t from, uint32_t to, const void *buf)
{
	return members[from].shm->ops->offer(peer_of(from, to), buf);
}

/* Member 0 pulls from member 1 what should be message 0. */
static int pull(struct coll_offer offered, size_t offset)
{
	static char pulled[LEN];
	int ret = members[0].shm->ops->pull(peer_of(0, 1), &offered, offset, memset(pulled, 0, LEN),
					    LEN);

	cr_assert(ret || !memcmp(pulled, message(0) + offset, LEN));
	return ret;
}

Test(lives, an_offer_can_be_pulled_until_it_is_revoked)
{
	struct coll_offer first;

	open_node(2);
	first = offer(1, 0, message(0));
	cr_assert(!pull(first, 0) && !pull(first, LEN));
	members[1].shm->ops->revoke(peer_of(1, 0));
	cr_assert_eq(pull(first, 0), -FI_ECANCELED);
	cr_assert_eq(pull(offer(1, 0, message(0)), 0), 0);
}

Test(lives, a_buffer_that_cannot_all_be_read_fails_its_own_pull_alone)
{
	char *buf = mmap(NULL, 2 * LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	open_node(2);
	cr_assert(buf != MAP_FAILED && !mprotect(buf + LEN, LEN, PROT_NONE));
	memcpy(buf, message(0), LEN);
	cr_assert_eq(pull(offer(1, 0, buf), LEN / 2), -FI_EFAULT);
	cr_assert_eq(pull(offer(1, 0, buf), 0), 0);
	munmap(buf, 2 * LEN);
}

/* A quiet peer's lock is looked at once its heartbeat is seen to stand still. */
static bool is_gone(uint32_t own, uint32_t other)
{
	sweep(own);
	sweep(own);
	return peer_of(own, other)->gone;
}

Test(lives, when_one_endpoint_of_a_process_closes_its_data_still_arrives_and_the_others_live_on)
{
	open_node(3);
	cr_assert_eq(send_to(1, 0, 0, LEN, 1)->moved, LEN);
	send_to(0, 1, 0, MAX_LEN, 1);
	close_member(1);
	cr_assert(is_gone(0, 1) && coll_shm_has_ended(members[0].shm, members[1].id));
	cr_assert(members[0].bytes == LEN && members[0].failed == 1);
	cr_assert_eq(members[0].segment->chunks.free_count, members[0].segment->chunks.touched);
	cr_assert_not(put(0, 1, 0, 8));
	cr_assert(!is_gone(0, 2) && !is_gone(2, 0));
	cr_assert_not(coll_shm_has_ended(members[0].shm, members[2].id));
}

/* The test's end of a line to the other processes, which end when it closes; or theirs. */
static int line;

static void say(uint64_t word)
{
	if (write(line, &word, sizeof(word)) != sizeof(word))
		_exit(1);
}

static uint64_t hear(void)
{
	uint64_t word;

	if (read(line, &word, sizeof(word)) != sizeof(word))
		_exit(1);
	return word;
}

/* Member 1 attaches, sends, and forks a child. That closes its copy of the member if asked to. */
static void be_member_with_child(bool child_closes)
{
	open_member(1, false);
	say(members[1].id);
	members[0].id = hear();
	coll_segments_accept(members[1].shm);
	members[1].segment = coll_segment_get(members[1].shm, hear());
	send_to(1, 0, 0, LEN, 1);
	if (!fork()) {
		if (child_closes)
			close_member(1);
		/* Only so that the test may try to pull from it. */
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		say(getpid());
	}
	hear();
}

/* Returns the pid of member 1. Its memory has message 0 where ours has. */
static pid_t start_member_with_child(bool child_closes, pid_t *child)
{
	int ends[2];
	pid_t pid;

	message(0);
	cr_assert_not(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	pid = fork();
	line = ends[!pid];
	close(ends[!!pid]);
	if (!pid) {
		be_member_with_child(child_closes);
		_exit(0);
	}
	open_member(0, false);
	members[1].id = hear();
	share_segment(2);
	say(members[0].id);
	say(coll_segment_id(members[0].segment));
	*child = (pid_t) hear();
	return pid;
}

static void end_process(pid_t pid)
{
	cr_assert(!kill(pid, SIGKILL) && waitpid(pid, NULL, 0) == pid);
}

Test(lives, a_child_of_fork_does_not_hide_its_parent_s_death)
{
	pid_t child, parent = start_member_with_child(false, &child);

	end_process(parent);
	cr_assert_eq(kill(child, 0), 0);
	cr_assert(is_gone(0, 1) && coll_shm_has_ended(members[0].shm, members[1].id));
	cr_assert_eq(members[0].bytes, LEN);
	close(line);
}

Test(lives, a_child_of_fork_does_not_pass_for_its_parent_in_a_pull)
{
	pid_t child, parent = start_member_with_child(false, &child);
	const struct coll_offer offered = { .address = (uintptr_t) message(0) };

	cr_assert_eq(pull(offered, 0), 0);
	/* As if the parent's pid had been used again. */
	coll_shm_peer_of(peer_of(0, 1))->pid = child;
	cr_assert_eq(pull(offered, 0), -FI_EFAULT);
	end_process(parent);
	close(line);
}

Test(lives, a_child_of_fork_that_closes_what_it_inherited_leaves_its_parent_a_member)
{
	pid_t child, parent = start_member_with_child(true, &child);

	cr_assert(!is_gone(0, 1) && !coll_shm_has_ended(members[0].shm, members[1].id));
	end_process(parent);
	close(line);
}

static size_t count_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	size_t count = 0;

	cr_assert(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static bool has_segment(uint32_t index, uint64_t id)
{
	coll_list_foreach (&coll_shm_of(members[index].shm)->segments, struct coll_segment, segment,
			   entry) {
		if (coll_segment_id(segment) == id)
			return true;
	}
	return false;
}

Test(lives, a_trim_keeps_the_segments_in_use_and_the_last_few_others)
{
	uint64_t ids[8];
	size_t descriptors;

	open_node(2);
	descriptors = count_descriptors();
	ids[0] = coll_segment_id(members[0].segment);
	for (size_t i = 1; i < coll_countof(ids); i++) {
		share_segment(2);
		ids[i] = coll_segment_id(members[0].segment);
		coll_segment_release(members[0].segment);
		coll_segment_release(members[1].segment);
	}
	coll_segments_trim(members[0].shm);
	for (size_t i = 0; i < coll_countof(ids); i++)
		cr_assert_eq(has_segment(0, ids[i]), !i || i >= 4, "segment %zu", i);
	cr_assert_not(coll_shm_has_ended(members[1].shm, members[0].id));
	close_member(0);
	coll_segments_trim(members[1].shm);
	for (size_t i = 0; i < coll_countof(ids); i++)
		cr_assert_eq(has_segment(1, ids[i]), !i, "segment %zu", i);
	/* Less the closed member's two sockets. */
	cr_assert_eq(count_descriptors(), descriptors - 2);
}

Test(lives, a_segment_is_found_for_those_of_its_members_that_have_not_left_it)
{
	const uint64_t stranger = 2;
	struct coll_segment *large;
	uint64_t ids[3];

	open_node(3);
	large = members[0].segment;
	for (uint32_t i = 0; i < 3; i++)
		ids[i] = members[i].id;
	cr_assert_eq(coll_segment_find(members[0].shm, ids, 2), large);
	cr_assert_null(coll_segment_find(members[0].shm, &stranger, 1));
	share_segment(2);
	cr_assert_eq(coll_segment_find(members[0].shm, ids, 2), members[0].segment);
	cr_assert_eq(coll_segment_find(members[0].shm, ids, 3), large);
	close_member(2);
	cr_assert_null(coll_segment_find(members[0].shm, ids, 3));
}
