/* SPDX-License-Identifier: BSD-2-Clause */
/* The strict provider aborts on each breach of its terms, and says which. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

static void expect_abort(void (*breach)(void), const char *reason)
{
	char said[1024] = "";
	int ends[2], status;
	pid_t child;

	cr_assert(!pipe(ends));
	child = fork();
	if (!child) {
		/* A library that libfabric links may have taken the signal. */
		signal(SIGABRT, SIG_DFL);
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		dup2(ends[1], STDERR_FILENO);
		breach();
		_exit(0);
	}
	close(ends[1]);
	cr_assert_eq(waitpid(child, &status, 0), child);
	cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT, "status %#x", status);
	cr_assert_gt(read(ends[0], said, sizeof(said) - 1), 0);
	cr_assert(strstr(said, reason), "it said: %s", said);
	close(ends[0]);
}

TestSuite(strict_aborts_on, .init = rig_open, .fini = rig_close, .timeout = 30);

#define BREACH(name, reason)                \
	static void name(void);             \
	Test(strict_aborts_on, name)        \
	{                                   \
		expect_abort(name, reason); \
	}                                   \
	static void name(void)

static struct fid_mr *second_region(uint64_t access)
{
	struct fid_mr *mr;

	if (fi_mr_reg(rig.domain, rig.memory, 64, access, 0, 1, 0, &mr, NULL))
		_exit(1);
	rig.desc = fi_mr_desc(mr);
	return mr;
}

static struct fid_mr *usable_region(uint64_t access)
{
	struct fid_mr *mr = second_region(access);

	fi_mr_bind(mr, &rig.ep->fid, 0);
	fi_mr_enable(mr);
	return mr;
}

BREACH(a_missing_descriptor, "no descriptor")
{
	rig.desc = NULL;
	rig_send(0, 8, 0, 0);
}

BREACH(a_closed_regions_descriptor, "not that of an open region")
{
	fi_close(&usable_region(FI_SEND)->fid);
	rig_send(0, 8, 0, 0);
}

BREACH(a_buffer_past_its_region, "outside its region")
{
	usable_region(FI_RECV);
	rig_receive(60, 8, 0, 0);
}

BREACH(a_region_without_the_access, "does not allow")
{
	usable_region(FI_SEND);
	rig_receive(0, 8, 0, 0);
}

BREACH(a_region_that_is_not_bound, "not bound")
{
	second_region(FI_SEND);
	rig_send(0, 8, 0, 0);
}

BREACH(a_region_that_is_not_enabled, "not enabled")
{
	fi_mr_bind(second_region(FI_SEND), &rig.ep->fid, 0);
	rig_send(0, 8, 0, 0);
}

BREACH(closing_a_region_in_use, "a region was closed while in use")
{
	rig_receive(0, 8, 0, 0);
	fi_close(&rig.mr->fid);
	rig_next();
}

BREACH(closing_an_endpoint_before_its_region, "closed before a region")
{
	fi_close(&rig.ep->fid);
}

BREACH(a_missing_context, "no context")
{
	fi_tsend(rig.ep, NULL, 0, NULL, rig.self, 0, NULL);
}

BREACH(a_reused_context, "context was reused")
{
	rig_receive(0, 8, 0, 0);
	rig_send(8, 8, 0, 0);
}

BREACH(a_context_that_is_too_short, "context was written")
{
	rig_send(0, 8, 0, 0);
	rig.contexts[0].internal[7] = NULL;
	rig_next();
}

BREACH(writing_a_buffer_that_is_being_sent, "being sent")
{
	rig_send(0, 8, 0, 0);
	rig.memory[3]++;
	rig_next();
}

BREACH(too_large_a_message, "max_msg_size")
{
	rig_send(0, RIG_MAX_MSG + 1, 0, 0);
}

BREACH(an_unknown_address, "not in the AV")
{
	rig.self = 0;
	rig_send(0, 8, 0, 0);
}

BREACH(a_removed_address, "not in the AV")
{
	fi_av_remove(rig.av, &rig.self, 1, 0);
	rig_send(0, 8, 0, 0);
}

BREACH(too_long_an_inject, "inject_size was exceeded")
{
	fi_tinject(rig.ep, rig.memory, rig.info->tx_attr->inject_size + 1, rig.self, 0);
}

BREACH(remote_cq_data, "no remote CQ data")
{
	fi_tsenddata(rig.ep, rig.memory, 1, rig.desc, 1, rig.self, 0, rig.contexts);
}

BREACH(closing_a_cq_before_its_endpoint, "a CQ was closed while in use")
{
	fi_close(&rig.cq->fid);
}

BREACH(closing_an_av_before_its_endpoint, "an AV was closed while in use")
{
	fi_close(&rig.av->fid);
}

BREACH(closing_a_domain_before_its_objects, "a domain was closed while in use")
{
	fi_close(&rig.domain->fid);
}

BREACH(closing_a_fabric_before_its_domain, "a fabric was closed while in use")
{
	fi_close(&rig.fabric->fid);
}

BREACH(objects_left_open_at_exit, "still open at exit")
{
	exit(0);
}
