/* SPDX-License-Identifier: BSD-2-Clause */
/* Two real shared-memory links in one process. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "link/shm/internal.h"

/* Too long for the ring, and short enough for one chunk. */
#define LEN 4096
#define EXCHANGE_LEN (64 * COLL_KIB)

/* Past the simulation's seams. */
extern typeof(coll_shm_open) __real_coll_shm_open;
extern typeof(coll_shm_id) __real_coll_shm_id;
extern typeof(coll_shm_offer) __real_coll_shm_offer;
extern typeof(coll_shm_accept) __real_coll_shm_accept;

enum {
	STAYER,
	LEAVER,
	MEMBERS
};

static struct coll_pool pool;
static struct coll_link *links[MEMBERS];
/* How each member sees the other. */
static struct coll_peer *peers[MEMBERS];
static struct coll_loan kept;
static char sent[LEN], received[LEN];

static bool keep_loan(struct coll_link_user *user, const struct coll_msg *msg)
{
	cr_assert(msg->loan && msg->len == LEN);
	kept = *msg->loan;
	return false;
}

static void copy_out(struct coll_xfer *xfer, size_t offset, const void *data, size_t len)
{
	memcpy(xfer->buf + offset, data, len);
}

static bool discard_loan(struct coll_link_user *user, const struct coll_msg *msg)
{
	msg->loan->lender->link->ops->discard(msg->loan);
	return false;
}

static void expect_success(struct coll_xfer *xfer, int status)
{
	cr_assert_eq(status, 0);
}

static struct coll_link_user user = { .deliver = keep_loan,
				      .received = copy_out,
				      .returned = expect_success };

static void connect_members(void)
{
	for (int i = 0; i < MEMBERS; i++)
		cr_assert_eq(__real_coll_shm_open(COLL_MOVER_COPY, false, &user, &pool, &links[i]),
			     0);
	for (int i = 0; i < MEMBERS; i++)
		cr_assert_eq(
			__real_coll_shm_offer(links[i], __real_coll_shm_id(links[!i]), &peers[i]),
			0);
	for (int i = 0; i < MEMBERS; i++)
		__real_coll_shm_accept(links[i]);
}

static void close_stayer(void)
{
	links[STAYER]->ops->close(links[STAYER]);
}

/* As in the other suites: the runner of Criterion leaks when their timeouts differ. */
TestSuite(shm, .init = connect_members, .fini = close_stayer, .timeout = 120);

/* Of segments other than the stayer's own, which /proc tells apart by their inodes. */
static int mappings_of_peers(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512], own[32];
	struct stat status;
	int count = 0;

	cr_assert(maps);
	cr_assert_eq(fstat(coll_shm_of(links[STAYER])->memfd, &status), 0);
	snprintf(own, sizeof(own), " %ju ", (uintmax_t) status.st_ino);
	while (fgets(line, sizeof(line), maps))
		count += !strstr(line, own) && strstr(line, "memfd:" COLL_NAME);
	fclose(maps);
	return count;
}

static void leave(void)
{
	links[LEAVER]->ops->close(links[LEAVER]);
	cr_assert_gt(mappings_of_peers(), 0);
	links[STAYER]->ops->tick(links[STAYER], 0, true);
	cr_assert(peers[STAYER]->gone);
}

Test(shm, a_peer_that_has_gone_is_unmapped_and_its_ring_stays_empty)
{
	const struct coll_link_ops *ops = links[STAYER]->ops;
	const struct coll_hdr hdr = { 0 };

	leave();
	cr_assert_eq(mappings_of_peers(), 0);
	cr_assert_null(ops->take(peers[STAYER], &hdr, 0));
	cr_assert_not(ops->put(peers[STAYER], &hdr, NULL, 0, 0));
}

Test(shm, a_chunk_outlasts_its_lender_until_it_is_read)
{
	struct coll_xfer send = { .buf = sent, .len = LEN, .peer = peers[LEAVER], .fanout = 1 };
	struct coll_xfer receive = { .buf = received, .len = LEN };

	for (size_t i = 0; i < LEN; i++)
		sent[i] = (char) (i % 127);
	cr_assert_eq(links[LEAVER]->ops->send(&send), 0);
	leave();
	links[STAYER]->ops->redeem(&(struct coll_msg){ .loan = &kept, .len = LEN }, &receive);
	cr_assert_arr_eq(received, sent, LEN);
	cr_assert_eq(mappings_of_peers(), 0);
}

static void settle(void)
{
	while (links[STAYER]->ops->poll(links[STAYER]) || links[LEAVER]->ops->poll(links[LEAVER]))
		continue;
}

static void send_short_loan(int fill)
{
	struct coll_xfer send = { .buf = sent, .len = LEN, .peer = peers[LEAVER], .fanout = 1 };

	memset(sent, fill, LEN);
	cr_assert_eq(links[LEAVER]->ops->send(&send), 0);
}

Test(shm, short_loans_use_the_whole_of_a_chunk_in_turn_and_arrive_intact)
{
	struct coll_xfer receive = { .buf = received, .len = LEN };
	bool used[COLL_CHUNK_SIZE / LEN] = { false };

	for (size_t i = 0; i < COLL_CHUNKS * coll_countof(used); i++) {
		send_short_loan((int) i % 127);
		settle();
		links[STAYER]->ops->redeem(&(struct coll_msg){ .loan = &kept, .len = LEN },
					   &receive);
		cr_assert_arr_eq(received, sent, LEN);
		cr_assert_leq(kept.address + LEN, COLL_CHUNK_SIZE);
		used[kept.address / LEN] = true;
	}
	cr_assert_null(memchr(used, false, sizeof(used)));
	leave();
}

Test(shm, a_loan_that_runs_past_its_chunk_is_dropped)
{
	const uint64_t starts[] = { COLL_CHUNK_SIZE - LEN + 1, UINT64_MAX, COLL_CHUNK_SIZE - LEN };

	for (size_t i = 0; i < coll_countof(starts); i++) {
		send_short_loan(0);
		coll_shm_peer_of(peers[LEAVER])->out->ring[i].part.address = starts[i];
		settle();
		cr_assert_eq(kept.lender != NULL, i == coll_countof(starts) - 1);
	}
	leave();
}

/* Returns the mover that the member has in use for the trade. */
static enum coll_mover send_block(int member, uint16_t trade)
{
	static char block[EXCHANGE_LEN];
	struct coll_xfer send = { .buf = block,
				  .len = EXCHANGE_LEN,
				  .peer = peers[member],
				  .fanout = 1,
				  .trade = trade };

	coll_list_init(&send.entry);
	cr_assert_geq(links[member]->ops->send(&send), 0);
	settle();
	cr_assert_eq(send.moved, EXCHANGE_LEN);
	return send.shm.next_mover;
}

Test(shm, in_an_exchange_one_member_takes_the_other_s_mover_for_as_long_as_it_hears_of_it)
{
	int leader = __real_coll_shm_id(links[1]) < __real_coll_shm_id(links[0]);
	int sends = 0;

	user.deliver = discard_loan;
	coll_shm_of(links[leader])->mover = COLL_MOVER_CMA;
	coll_shm_of(links[!leader])->mover = COLL_MOVER_AUTO;
	cr_assert_eq(send_block(!leader, 1), COLL_MOVER_COPY);
	send_block(leader, 1);
	cr_assert_eq(send_block(!leader, 2), COLL_MOVER_COPY);
	while (sends < 100 && send_block(!leader, 1) == COLL_MOVER_CMA)
		sends++;
	cr_assert(sends > 0 && sends < 100);

	coll_shm_of(links[leader])->mover = COLL_MOVER_AUTO;
	coll_shm_of(links[!leader])->mover = COLL_MOVER_CMA;
	send_block(!leader, 3);
	cr_assert_eq(send_block(leader, 3), COLL_MOVER_COPY);
	leave();
}

static struct coll_xfer lending;

/* Lends `sent` where it lies, and returns the ticket. */
static uint64_t lend_privately(int fill)
{
	lending = (struct coll_xfer){ .buf = sent, .len = LEN, .peer = peers[LEAVER], .fanout = 1 };
	coll_list_init(&lending.entry);
	memset(sent, fill, LEN);
	coll_shm_of(links[LEAVER])->mover = COLL_MOVER_CMA;
	cr_assert_eq(links[LEAVER]->ops->send(&lending), COLL_SEND_PENDING);
	settle();
	return kept.ticket;
}

static size_t accepted;

static void count_accepted(struct coll_xfer *xfer, size_t offset, const void *data, size_t len)
{
	accepted += len;
}

static bool can_redeem(void)
{
	struct coll_xfer receive = { .buf = received, .len = LEN };

	accepted = 0;
	user.received = count_accepted;
	links[STAYER]->ops->redeem(&(struct coll_msg){ .loan = &kept, .len = LEN }, &receive);
	settle();
	return accepted == LEN && !memcmp(received, sent, LEN);
}

Test(shm, a_ticket_serves_loan_after_loan_until_one_is_withdrawn)
{
	uint64_t ticket = lend_privately(1);

	cr_assert(can_redeem());
	cr_assert_eq(lend_privately(2), ticket);
	cr_assert(can_redeem());
	lend_privately(3);
	links[LEAVER]->ops->withdraw(&lending, false);
	cr_assert_not(can_redeem());
	cr_assert_neq(lend_privately(4), ticket);
	cr_assert(can_redeem());
	leave();
}

Test(shm, a_loan_is_void_once_its_lender_has_written_the_borrower_off)
{
	lend_privately(1);
	coll_shm_write_off(coll_shm_of(links[LEAVER]), coll_shm_peer_of(peers[LEAVER]));
	links[LEAVER]->ops->withdraw(&lending, false);
	cr_assert_not(can_redeem());
	leave();
}

Test(shm, a_child_of_fork_has_none_of_its_parent_s_tickets)
{
	uint64_t ticket = lend_privately(1);
	const _Atomic uint64_t *slot = &coll_shm_peer_of(peers[LEAVER])->tickets[0];
	pid_t child = fork();
	int status;

	if (!child)
		_exit(*slot == ticket);
	cr_assert_eq(waitpid(child, &status, 0), child);
	cr_assert_eq(status, 0);
	cr_assert_eq(*slot, ticket);
	cr_assert(can_redeem());
	leave();
}

#define LOAN_LEN (400 * COLL_KIB)
#define READABLE_LEN (192 * COLL_KIB)

static unsigned char *lent, sums[LOAN_LEN];
static struct coll_xfer summing = { .buf = (char *) sums, .len = LOAN_LEN, .occupied = true };

static void add_in(struct coll_xfer *xfer, size_t offset, const void *data, size_t len)
{
	for (size_t i = 0; i < len; i++)
		sums[offset + i] += ((const unsigned char *) data)[i];
}

static bool redeem_with_the_end_unreadable(struct coll_link_user *unused,
					   const struct coll_msg *msg)
{
	cr_assert_not(mprotect(lent + READABLE_LEN, LOAN_LEN - READABLE_LEN, PROT_NONE));
	links[STAYER]->ops->redeem(msg, &summing);
	cr_assert_not(mprotect(lent + READABLE_LEN, LOAN_LEN - READABLE_LEN, PROT_READ));
	return false;
}

Test(shm, a_loan_that_is_refused_part_way_is_still_reduced_exactly_once)
{
	struct coll_xfer send = { .len = LOAN_LEN, .peer = peers[LEAVER], .fanout = 1 };

	lent = mmap(NULL, LOAN_LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	cr_assert_neq(lent, MAP_FAILED);
	for (size_t i = 0; i < LOAN_LEN; i++)
		lent[i] = 1 + i % 127;
	send.buf = (char *) lent;
	coll_list_init(&send.entry);
	user.deliver = redeem_with_the_end_unreadable;
	user.received = add_in;
	coll_shm_of(links[LEAVER])->mover = COLL_MOVER_CMA;
	cr_assert_eq(links[LEAVER]->ops->send(&send), COLL_SEND_PENDING);
	settle();
	cr_assert(coll_shm_peer_of(peers[LEAVER])->refuses_cma);
	cr_assert(!memcmp(sums, lent, LOAN_LEN));
	leave();
	coll_pool_trim(&pool, 0);
}
