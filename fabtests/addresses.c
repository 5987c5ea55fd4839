/* SPDX-License-Identifier: BSD-2-Clause */
/* Names and addresses are the lower provider's, and however one was inserted, a set can hold it. */
#include <arpa/inet.h>
#include <stdio.h>

#include "fixture_traffic.h"

/* Fills a new AV, in which each rank's address is its number. */
typedef void (*insert_fn)(struct world *world, int rank);

/* Gives a second endpoint such an AV, and uses it for a message and for collectives. */
static void check_insertion(struct world *first, uint64_t av_flags, insert_fn insert)
{
	struct fi_av_attr attr = { .type = FI_AV_TABLE, .count = job.size, .flags = av_flags };
	struct world on_new_av = *first, *world;
	struct group group = { 0 };
	struct ring ring;

	CHECK_OK(fi_av_open(first->domain, &attr, &on_new_av.av, NULL));
	if (av_flags & FI_EVENT)
		CHECK_OK(fi_av_bind(on_new_av.av, &first->eq->fid, 0));
	world = sibling_open_unaddressed(&on_new_av, first->cq, first->cq);
	for (int rank = 0; rank < job.size; rank++) {
		world->addrs[rank] = rank;
		insert(world, rank);
	}
	job_barrier(NULL);
	ring_open(&ring, world, 8);
	ring_post_receive(&ring, 1, 0);
	ring_post_send(&ring, 1);
	ring_finish(&ring, FI_TAGGED);
	ring_close(&ring);
	if (world->info->caps & FI_COLLECTIVE) {
		group_join(world, &group);
		call_run(&group, plain_call(FI_COLL_ALLGATHER, 2, 0));
		group_close(&group);
	}
	sibling_close(world);
	CHECK_OK(fi_close(&on_new_av.av->fid));
}

static void insert_with_no_array(struct world *world, int rank)
{
	int error = -1;

	CHECK_EQ(fi_av_insert(world->av, world->names[rank], 1, NULL, rank ? FI_SYNC_ERR : 0,
			      &error),
		 1);
	/* shm 1.17 ignores the flag. */
	CHECK(error == (rank ? 0 : -1) || !strcmp(job.lower, "shm"));
}

static void check_with_no_array(struct world *world)
{
	check_insertion(world, 0, insert_with_no_array);
}

TEST(addresses, that_the_caller_did_not_ask_for_work, .min_ranks = 2)
{
	with_and_without_collectives(FI_TAGGED, NULL, check_with_no_array);
}

static void insert_by_service(struct world *world, int rank)
{
	const struct sockaddr_in *name = (const void *) world->names[rank];
	char host[INET_ADDRSTRLEN], port[8];
	fi_addr_t addr = FI_ADDR_NOTAVAIL;

	CHECK(inet_ntop(AF_INET, &name->sin_addr, host, sizeof(host)));
	snprintf(port, sizeof(port), "%d", ntohs(name->sin_port));
	if (rank % 2) {
		CHECK_EQ(fi_av_insertsym(world->av, host, 1, port, 1, NULL, 0, NULL), 1);
	} else {
		CHECK_EQ(fi_av_insertsvc(world->av, host, port, &addr, 0, NULL), 1);
		CHECK_EQ(addr, rank);
	}
}

static void check_by_service(struct world *world)
{
	check_insertion(world, 0, insert_by_service);
}

static bool lower_takes_services(void)
{
	struct world *lower = bare_endpoint_open(FI_TAGGED);
	bool takes = lower->info->addr_format == FI_SOCKADDR_IN &&
		     fi_av_insertsvc(lower->av, "127.0.0.1", "1", NULL, 0, NULL) == 1;

	endpoint_close(lower);
	return takes;
}

TEST(addresses, given_as_host_and_port_work, .min_ranks = 2)
{
	if (!skip_if(!lower_takes_services(), "the lower provider takes no IPv4 host and port"))
		with_and_without_collectives(FI_TAGGED, NULL, check_by_service);
}

static bool take_av_event(struct world *world, struct fid_av *av, const void *context)
{
	struct fi_eq_entry entry;
	uint32_t event = 0;

	if (fi_eq_read(world->eq, &event, &entry, sizeof(entry), 0) != sizeof(entry))
		return false;
	CHECK_EQ(event, FI_AV_COMPLETE);
	CHECK(entry.fid == &av->fid && entry.context == context && entry.data == 1);
	return true;
}

static void insert_with_event(struct world *world, int rank)
{
	fi_addr_t addr = rank;

	CHECK_OK(fi_av_insert(world->av, world->names[rank], 1, rank ? NULL : &addr, 0, &addr));
	CHECK(take_av_event(world, world->av, &addr));
	CHECK_EQ(addr, rank);
}

static void check_with_events(struct world *world)
{
	check_insertion(world, FI_EVENT, insert_with_event);
}

static bool lower_has_av_events(void)
{
	struct fi_av_attr attr = { .type = FI_AV_TABLE, .count = 1, .flags = FI_EVENT };
	struct world *lower = bare_endpoint_open(FI_TAGGED);
	struct fid_av *av;
	bool has = !fi_av_open(lower->domain, &attr, &av, NULL);

	if (has) {
		has = !fi_av_bind(av, &lower->eq->fid, 0) &&
		      !fi_av_insert(av, lower->names[job.rank], 1, NULL, 0, NULL) &&
		      take_av_event(lower, av, NULL);
		CHECK_OK(fi_close(&av->fid));
	}
	endpoint_close(lower);
	return has;
}

TEST(addresses, inserted_with_fi_event_are_reported_and_work_even_with_no_array, .min_ranks = 2)
{
	if (!skip_if(!lower_has_av_events(), "the lower provider's AVs have no events"))
		with_and_without_collectives(FI_TAGGED, NULL, check_with_events);
}

static struct world *bare;

static void compare_with_bare(void (*compare)(struct world *world))
{
	bare = bare_endpoint_open(FI_TAGGED);
	with_and_without_collectives(FI_TAGGED, NULL, compare);
	endpoint_close(bare);
}

static void compare_lookups(struct world *world)
{
	struct world *worlds[] = { bare, world };
	char names[2][WORLD_NAME_SIZE] = { 0 }, texts[2][WORLD_NAME_SIZE] = { 0 };
	const char *name = world->names[next_rank()];
	size_t lengths[2];
	int results[2];

	for (int i = 0; i < 2; i++) {
		fi_addr_t addr = world->addrs[next_rank()];
		size_t length = WORLD_NAME_SIZE;

		if (!i)
			CHECK_EQ(fi_av_insert(bare->av, name, 1, &addr, 0, NULL), 1);
		lengths[i] = WORLD_NAME_SIZE;
		results[i] = fi_av_lookup(worlds[i]->av, addr, names[i], &lengths[i]);
		CHECK(fi_av_straddr(worlds[i]->av, name, texts[i], &length) == texts[i]);
	}
	CHECK(results[0] == results[1] && lengths[0] == lengths[1]);
	CHECK(!memcmp(names[0], names[1], WORLD_NAME_SIZE));
	CHECK(*texts[0] && !strcmp(texts[0], texts[1]));
}

TEST(addresses, are_looked_up_and_printed_as_by_the_lower_provider)
{
	compare_with_bare(compare_lookups);
}

/* Gives a new endpoint the name of one that has been closed. Returns fi_setname's result. */
static int rename_endpoint(struct world *world)
{
	struct world *gone = sibling_open_unaddressed(world, world->cq, world->cq);
	char name[WORLD_NAME_SIZE] = "", taken[WORLD_NAME_SIZE] = "";
	size_t length = sizeof(name);
	struct fid_ep *ep;
	int ret;

	CHECK_OK(fi_getname(&gone->ep->fid, name, &length));
	sibling_close(gone);
	CHECK_OK(fi_endpoint(world->domain, world->info, &ep, NULL));
	ret = fi_setname(&ep->fid, name, length);
	endpoint_enable(world, ep, world->cq, world->cq);
	CHECK_OK(fi_getname(&ep->fid, taken, &length));
	CHECK(ret || !memcmp(name, taken, sizeof(name)));
	CHECK_OK(fi_close(&ep->fid));
	return ret;
}

static void compare_renaming(struct world *world)
{
	CHECK_EQ(rename_endpoint(world), rename_endpoint(bare));
}

TEST(addresses, are_set_as_by_the_lower_provider, .ranks = 1)
{
	compare_with_bare(compare_renaming);
}

static void compare_connecting(struct world *world)
{
	struct fid_ep *ep = world->ep, *lower = bare->ep;
	char name[WORLD_NAME_SIZE], *own = world->names[job.rank];
	size_t length = sizeof(name);
	struct fid_mc *mc;

	CHECK_EQ(fi_getpeer(ep, name, &length), fi_getpeer(lower, name, &length));
	CHECK_EQ(fi_connect(ep, own, NULL, 0), fi_connect(lower, own, NULL, 0));
	CHECK_EQ(fi_accept(ep, NULL, 0), fi_accept(lower, NULL, 0));
	CHECK_EQ(fi_shutdown(ep, 0), fi_shutdown(lower, 0));
	CHECK_EQ(fi_join(ep, own, 0, &mc, NULL), -FI_ENOSYS);
}

TEST(addresses, take_no_connection_or_multicast_as_on_the_lower_provider)
{
	if (!skip_if(!strcmp(job.lower, "sockets"), "sockets crashes on these calls"))
		compare_with_bare(compare_connecting);
}
