/* SPDX-License-Identifier: BSD-2-Clause */
/* What the log says where a node goes without shared memory, single copy, or a core for each. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture_node.h"
#include "fixture_process.h"

#define NO_SHM "shared memory is not used"
#define NO_CMA "single copy is not used"
#define LEFT_OUT(rank) NO_SHM " with rank " #rank " of this host: it "
#define OVERSUBSCRIBED "is oversubscribed"

struct scene {
	int ranks, victim;
	/*
	 * Each may be NULL. The victim calls the first before it opens its endpoint, the other
	 * after.
	 */
	void (*prepare)(void), (*hinder)(void);
	/* In the victim's log and in the others'. A text that starts with ! must not be there. */
	const char *own, *others;
};

static void check_log(const char *log, const char *text)
{
	if (text && *text == '!')
		CHECK_THAT(!strstr(log, text + 1), "the log has '%s': %s", text + 1, log);
	else if (text)
		CHECK_THAT(strstr(log, text), "the log lacks '%s': %s", text, log);
}

static char *rules_folder;
static bool in_own_pid_namespace;

static void play(void *context)
{
	const struct scene *scene = context;
	bool is_victim = job.rank == scene->victim;

	use_one_node();
	setting("SHM_MOVER", "cma");
	if (is_victim && scene->prepare)
		scene->prepare();
	stderr_capture();
	shared_endpoint();
	if (is_victim && scene->hinder)
		scene->hinder();
	run_small_and_large(shared_group());
	shared_close();
	check_log(stderr_release(), is_victim ? scene->own : scene->others);
	if (rules_folder)
		scratch_remove(rules_folder);
	/* A leak checker would look for this process under its new pid. */
	if (in_own_pid_namespace)
		_exit(0);
}

static void check_scene(struct scene scene)
{
	CHECK_OK(setenv("FI_LOG_PROV", "ofi_coll", 1));
	if (!reran_with("FI_LOG_LEVEL", "info"))
		CHECK_OK(job_run(scene.ranks ?: 3, play, &scene));
}

static bool succeeds_in_a_child(bool (*attempt)(void))
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(!attempt());
	CHECK_EQ(waitpid(child, &status, 0), child);
	return !status;
}

TEST(node_log, has_no_complaint_where_all_share_memory, .ranks = 1)
{
	check_scene((struct scene){ .own = "!" NO_SHM, .others = "!" NO_SHM });
}

static void turn_shm_off(void)
{
	setting("SHM", "0");
}

TEST(node_log, names_the_setting_that_turns_shared_memory_off, .ranks = 1)
{
	check_scene((struct scene){ .victim = 1,
				    .prepare = turn_shm_off,
				    .own = NO_SHM ": FI_OFI_COLL_SHM turns it off",
				    .others = LEFT_OUT(1) "has none" });
}

static void take_another_label(void)
{
	setting_nodes("b");
}

TEST(node_log, names_a_member_with_another_label, .ranks = 1)
{
	check_scene((struct scene){ .victim = 1,
				    .prepare = take_another_label,
				    .own = LEFT_OUT(2) "has another FI_OFI_COLL_NODE",
				    .others = LEFT_OUT(1) "has another FI_OFI_COLL_NODE" });
}

static void change_user(void)
{
	CHECK(become_nobody());
}

TEST(node_log, names_a_member_of_another_user, .ranks = 1)
{
	if (skip_if(!succeeds_in_a_child(become_nobody), "only root can become another user"))
		return;
	check_scene((struct scene){ .victim = 1,
				    .prepare = change_user,
				    .own = LEFT_OUT(0) "is of another user",
				    .others = LEFT_OUT(1) "is of another user" });
}

TEST(node_log, says_that_a_memfd_was_refused, .ranks = 1)
{
	check_scene((struct scene){ .hinder = refuse_memfd,
				    .own = NO_SHM ": cannot create a segment: Operation not perm",
				    .others = LEFT_OUT(0) "failed to get the segment" });
}

TEST(node_log, says_that_a_mapping_was_refused, .ranks = 1)
{
	check_scene((struct scene){ .victim = 1,
				    .hinder = refuse_shared_mappings,
				    .own = NO_SHM ": cannot map a segment: Permission denied",
				    .others = LEFT_OUT(1) "failed to get the segment" });
}

TEST(node_log, says_that_a_socket_was_refused, .ranks = 1)
{
	check_scene((struct scene){ .victim = 2,
				    .hinder = refuse_local_sockets,
				    .own = NO_SHM ": cannot open its sockets: Permission denied",
				    .others = LEFT_OUT(2) "has none" });
}

static void force_copies(void)
{
	setting("SHM_MOVER", "copy");
}

TEST(node_log, names_the_setting_that_rules_single_copy_out, .ranks = 1)
{
	check_scene((struct scene){ .prepare = force_copies,
				    .own = NO_CMA ": FI_OFI_COLL_SHM_MOVER rules it out",
				    .others = "!FI_OFI_COLL_SHM_MOVER rules it out" });
}

static void use_a_mover_line(void)
{
	setting("SHM_MOVER", "auto");
	rules_folder = use_rules("mover * -8K cma\nmover * * stream\n");
}

TEST(node_log, names_the_mover_line_that_rules_single_copy_out, .ranks = 1)
{
	check_scene((struct scene){ .prepare = use_a_mover_line,
				    .own = NO_CMA " where line 2 of the rules applies" });
}

static void use_the_built_in_rule(void)
{
	setting("SHM_MOVER", "auto");
}

TEST(node_log, says_where_the_built_in_rule_does_without_single_copy, .ranks = 1)
{
	check_scene((struct scene){ .prepare = use_the_built_in_rule,
				    .own = "by default, " NO_CMA,
				    .others = "!by default" });
}

TEST(node_log, says_that_process_vm_readv_was_refused, .ranks = 1)
{
	check_scene((struct scene){ .victim = 1,
				    .hinder = refuse_process_vm_readv,
				    .own = "is not used: Operation not permitted",
				    .others = "!" NO_SHM });
}

static bool unshare_pids(void)
{
	return !unshare(CLONE_NEWPID);
}

/* Only a child enters the namespace, so it goes on as this rank. */
static void enter_pid_namespace(void)
{
	pid_t child;
	int status;

	CHECK(unshare_pids());
	child = fork();
	if (child) {
		CHECK_EQ(waitpid(child, &status, 0), child);
		_exit(status != 0);
	}
	CHECK_OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
	in_own_pid_namespace = true;
}

TEST(node_log, says_that_a_sender_is_in_another_pid_namespace, .ranks = 1)
{
	if (skip_if(!succeeds_in_a_child(unshare_pids), "no pid namespace can be made here"))
		return;
	check_scene((struct scene){ .victim = 1,
				    .prepare = enter_pid_namespace,
				    .own = "is not used: it is in another pid namespace",
				    .others = "!" NO_SHM });
}

/* The ranks inherit the first CPU, and the victim moves to the second. */
static cpu_set_t allowed;

static void confine_to(int index)
{
	CHECK_OK(sched_setaffinity(0, sizeof(allowed), &allowed));
	CHECK(launch_pin(index, 2));
}

static void move_to_second_cpu(void)
{
	confine_to(1);
}

/* A container's limit appears at the top of its hierarchy. */
static bool has_cpu_limit(void)
{
	static const char *const unlimited[][2] = {
		{ "/sys/fs/cgroup/cpu.max", "max" },
		{ "/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1" },
	};

	for (size_t i = 0; i < COUNT_OF(unlimited); i++)
		if (!access(unlimited[i][0], R_OK) &&
		    !count_lines(unlimited[i][0], unlimited[i][1]))
			return true;
	return false;
}

static void check_pinned_scene(struct scene scene)
{
	CHECK_OK(sched_getaffinity(0, sizeof(allowed), &allowed));
	if (skip_if(CPU_COUNT(&allowed) < 2 || has_cpu_limit(), "it needs 2 CPUs, and no limit"))
		return;
	CHECK_OK(setenv("FI_LOG_PROV", "ofi_coll", 1));
	if (reran_with("FI_LOG_LEVEL", "info"))
		return;
	confine_to(0);
	CHECK_OK(job_run(scene.ranks, play, &scene));
}

TEST(node_log, takes_two_members_on_one_cpu_for_oversubscribed, .ranks = 1)
{
	check_pinned_scene(
		(struct scene){ .ranks = 2, .own = OVERSUBSCRIBED, .others = OVERSUBSCRIBED });
}

TEST(node_log, takes_no_member_with_a_cpu_of_its_own_for_oversubscribed, .ranks = 1)
{
	check_pinned_scene((struct scene){ .ranks = 2,
					   .prepare = move_to_second_cpu,
					   .own = "!" OVERSUBSCRIBED,
					   .others = "!" OVERSUBSCRIBED });
}

TEST(node_log, judges_each_member_by_its_affinity_at_the_join, .ranks = 1)
{
	check_pinned_scene((struct scene){ .ranks = 3,
					   .hinder = move_to_second_cpu,
					   .own = "!" OVERSUBSCRIBED,
					   .others = OVERSUBSCRIBED });
}
