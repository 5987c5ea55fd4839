/* SPDX-License-Identifier: BSD-2-Clause */
/* When fi_getinfo offers the layer, and what it says of it. */
#include "fixture_lower.h"
#include "fixture_process.h"
#include "fixture_traffic.h"

static size_t count_offers(const struct fi_info *hints, const char *name)
{
	struct fi_info *list = NULL;
	size_t count = 0;

	if (fi_getinfo(API_VERSION, NULL, NULL, 0, hints, &list))
		return 0;
	for (const struct fi_info *info = list; info; info = info->next) {
		const char *offered = info->fabric_attr->prov_name;

		count += name ? !strcmp(offered, name) : !!strstr(offered, "ofi_coll");
	}
	fi_freeinfo(list);
	return count;
}

static struct fi_info *hints_naming(const char *name, uint64_t caps)
{
	struct fi_info *hints = endpoint_hints(caps);

	free(hints->fabric_attr->prov_name);
	hints->fabric_attr->prov_name = name ? strdup(name) : NULL;
	return hints;
}

/* Frees the hints. */
static struct fi_info *first_offer(struct fi_info *hints)
{
	struct fi_info *info = NULL;

	CHECK_OK(fi_getinfo(API_VERSION, NULL, NULL, 0, hints, &info));
	fi_freeinfo(hints);
	return info;
}

TEST(discovery, the_whole_name_offers_that_stack_alone)
{
	struct fi_info *list = first_offer(endpoint_hints(FI_COLLECTIVE));

	for (const struct fi_info *info = list; info; info = info->next) {
		CHECK(!strcmp(info->fabric_attr->prov_name, job.provider));
		CHECK_EQ(info->ep_attr->type, FI_EP_RDM);
		CHECK(info->caps & FI_COLLECTIVE);
		CHECK(!(info->caps & FI_HMEM));
	}
	fi_freeinfo(list);
}

TEST(discovery, the_layers_name_alone_offers_every_lower_provider)
{
	struct fi_info *hints = hints_naming("ofi_coll", FI_COLLECTIVE);

	CHECK(count_offers(hints, job.provider));
	CHECK(count_offers(hints, "shm;ofi_coll"));
	CHECK(count_offers(hints, "tcp;ofi_rxm;ofi_coll"));
	fi_freeinfo(hints);
}

static void check_not_offered_unnamed(void)
{
	struct fi_info *unnamed = hints_naming(NULL, FI_COLLECTIVE);
	struct fi_info *lower = hints_naming(job.lower, FI_TAGGED);

	CHECK_EQ(count_offers(NULL, NULL), 0);
	CHECK_EQ(count_offers(unnamed, NULL), 0);
	CHECK_EQ(count_offers(lower, NULL), 0);
	CHECK(count_offers(lower, job.lower));
	fi_freeinfo(unnamed);
	fi_freeinfo(lower);
}

TEST(discovery, nothing_is_offered_unless_named)
{
	check_not_offered_unnamed();
}

TEST(environment, a_negated_fi_provider_does_not_name_the_layer, .ranks = 1)
{
	if (!reran_with("FI_PROVIDER", "^no_such_provider;ofi_coll"))
		check_not_offered_unnamed();
}

TEST(environment, fi_provider_selects_the_stack, .ranks = 1)
{
	struct group group = { 0 };
	struct world *world;

	if (reran_with("FI_PROVIDER", job.provider))
		return;
	CHECK(count_offers(NULL, job.provider));
	world = endpoint_open(hints_naming(NULL, FI_COLLECTIVE), NULL);
	CHECK(!strcmp(world->info->fabric_attr->prov_name, job.provider));
	group_join(world, &group);
	call_run_each(&group, 3);
	group_close(&group);
	endpoint_close(world);
}

TEST(environment, what_no_hints_give_runs_collectives, .ranks = 1)
{
	struct world_options options = { .cq_format = FI_CQ_FORMAT_TAGGED };
	struct group group = { 0 };
	struct world world;

	if (reran_with("FI_PROVIDER", job.provider))
		return;
	CHECK_OK(world_open(&world, job.launch, NULL, &options));
	group_join(&world, &group);
	call_run_each(&group, 3);
	group_close(&group);
	CHECK_OK(world_close(&world));
}

TEST(discovery, collectives_work_under_older_api_versions)
{
	static const uint32_t versions[] = { FI_VERSION(1, 5), FI_VERSION(1, 9) };

	for (size_t i = 0; i < COUNT_OF(versions); i++) {
		struct world *world =
			endpoint_open(NULL, &(struct world_options){ .version = versions[i] });
		struct group group = { 0 };

		group_join(world, &group);
		call_run_each(&group, 1);
		group_close(&group);
		endpoint_close(world);
	}
}

TEST(discovery, what_cannot_work_is_not_offered)
{
	struct fi_info *hints[] = { endpoint_hints(FI_COLLECTIVE), endpoint_hints(FI_COLLECTIVE),
				    endpoint_hints(FI_COLLECTIVE | FI_HMEM),
				    hints_naming("no_such_provider;ofi_coll", FI_COLLECTIVE) };

	hints[0]->ep_attr->type = FI_EP_MSG;
	hints[1]->ep_attr->type = FI_EP_DGRAM;
	hints[2]->domain_attr->mr_mode |= FI_MR_HMEM;
	for (size_t i = 0; i < COUNT_OF(hints); i++) {
		CHECK_THAT(!is_offered(hints[i]), "hints %zu were answered", i);
		fi_freeinfo(hints[i]);
	}
}

TEST(discovery, collectives_are_offered_if_asked_for_or_no_caps_are)
{
	static const uint64_t caps[] = { 0, FI_TAGGED, FI_MSG | FI_COLLECTIVE };

	for (size_t i = 0; i < COUNT_OF(caps); i++) {
		struct fi_info *info = first_offer(endpoint_hints(caps[i]));

		CHECK_EQ(info->caps & caps[i], caps[i]);
		CHECK_EQ(!(info->caps & FI_COLLECTIVE), caps[i] == FI_TAGGED);
		fi_freeinfo(info);
	}
}

TEST(discovery, the_lower_providers_attributes_show_through_less_the_highest_tag_bit)
{
	struct fi_info *hints = endpoint_hints(FI_MSG | FI_TAGGED | FI_COLLECTIVE);
	struct fi_info *lower = lower_info(hints), *info = first_offer(hints);

	CHECK(lower);
	CHECK_EQ(info->caps & lower->caps, lower->caps);
	CHECK_EQ(info->mode, lower->mode);
	CHECK_EQ(info->addr_format, lower->addr_format);
	CHECK_EQ(info->domain_attr->mr_mode, lower->domain_attr->mr_mode);
	CHECK_EQ(info->ep_attr->max_msg_size, lower->ep_attr->max_msg_size);
	CHECK_EQ(info->tx_attr->inject_size, lower->tx_attr->inject_size);
	CHECK_EQ(info->tx_attr->msg_order, lower->tx_attr->msg_order);
	/* The format's leading zeros are the bits that may not be used. */
	CHECK_EQ(info->ep_attr->mem_tag_format >> (lower_tag_bits() - 2), 1);
	fi_freeinfo(lower);
	fi_freeinfo(info);
}

TEST(discovery, progress_is_manual_unless_auto_is_asked_for)
{
	for (enum fi_progress asked = FI_PROGRESS_UNSPEC; asked <= FI_PROGRESS_MANUAL; asked++) {
		struct fi_info *hints = endpoint_hints(FI_COLLECTIVE), *info;

		hints->domain_attr->data_progress = asked;
		info = first_offer(hints);
		CHECK_EQ(info->domain_attr->data_progress, asked ?: FI_PROGRESS_MANUAL);
		fi_freeinfo(info);
	}
}

TEST(discovery, the_threading_model_asked_for_is_given)
{
	static const enum fi_threading models[] = { FI_THREAD_SAFE, FI_THREAD_DOMAIN };

	for (size_t i = 0; i < COUNT_OF(models); i++) {
		struct fi_info *hints = endpoint_hints(FI_COLLECTIVE), *info;

		hints->domain_attr->threading = models[i];
		info = first_offer(hints);
		CHECK_EQ(info->domain_attr->threading, models[i]);
		fi_freeinfo(info);
	}
}

TEST(discovery, single_node_claims_that_a_local_provider_reaches_other_nodes)
{
	struct fi_info *hints = hints_naming("shm;ofi_coll", FI_COLLECTIVE | FI_REMOTE_COMM), *info;

	CHECK(!is_offered(hints));
	setting("SINGLE_NODE", "1");
	info = first_offer(hints);
	CHECK(info->caps & FI_REMOTE_COMM && info->caps & FI_LOCAL_COMM);
	fi_freeinfo(info);
}
