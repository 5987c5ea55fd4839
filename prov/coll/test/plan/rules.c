/* SPDX-License-Identifier: BSD-2-Clause */
/* Rules files, as people write and miswrite them. */
#include "support.h"

#include "algo/select.h"

#include <rdma/fi_errno.h>

static uint64_t hash_of(const char *text)
{
	struct coll_rules *rules = rules_of(text);
	uint64_t hash = coll_rules_hash(rules);

	coll_rules_free(rules);
	return hash;
}

static void expect_error(const char *text, const char *start)
{
	struct coll_rules *rules;
	char error[ERROR_SIZE];

	cr_expect_eq(load_rules(text, strlen(text), &rules, error), -FI_EINVAL, "%s", text);
	cr_expect_null(rules);
	cr_expect(!strncmp(error, start, strlen(start)), "\"%s\" gave \"%s\"", text, error);
}

Test(rules, read_ranges_with_both_ends_included)
{
	static const struct {
		const char *text;
		struct coll_interval bytes;
	} cases[] = {
		{ "*", { 0, UINT64_MAX } }, { "8", { 8, 8 } },
		{ "2-16", { 2, 16 } },	    { "64K-", { 65536, UINT64_MAX } },
		{ "-1m", { 0, 1048576 } },  { "010-3GiB", { 10, 3221225472 } },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct coll_rules *rules;
		char line[64];

		snprintf(line, sizeof(line), "reduce * %s chain", cases[i].text);
		rules = rules_of(line);
		cr_assert_eq(rules->count, 1);
		cr_expect_eq(rules->lines[0].rule.bytes.min, cases[i].bytes.min, "%s", line);
		cr_expect_eq(rules->lines[0].rule.bytes.max, cases[i].bytes.max, "%s", line);
		coll_rules_free(rules);
	}
}

Test(rules, mean_the_same_however_they_are_spelled)
{
	static const char *const spellings[] = {
		"allreduce 1-16 64K- ring\r\nbarrier * * flat\r\n",
		"allreduce 1-16 64K- ring\rbarrier * * flat\r",
		"\xef\xbb\xbf"
		"allreduce 1-16 64k- ring\nbarrier * * flat",
		"\tallreduce\t1-16 \t 64KiB-\tring \nbarrier 1- 0 flat\n",
		"AllReduce -16 64KIB- RING\nBARRIER * 0- Flat\n",
		"\n# caf\xe9\n \nVersion 1\nallreduce 1-16 65536- ring # why\n\nbarrier * * "
		"flat#\n",
		"barrier * * flat\nallreduce 1-16 64kB- ring\n",
	};
	uint64_t hash = hash_of("allreduce 1-16 64K- ring\nbarrier * * flat\n");

	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		cr_expect_eq(hash_of(spellings[i]), hash, "%s", spellings[i]);
}

Test(rules, hash_differently_if_they_differ)
{
	static const char *const files[] = {
		"",
		"reduce 2 8 flat",
		"reduce 3 8 flat",
		"reduce 2 8- flat",
		"reduce 2 8 chain",
		"gather 2 8 flat",
		"reduce 2 8 flat\nreduce * * chain",
		"reduce * * chain\nreduce 2 8 flat",
	};

	for (size_t i = 0; i < COUNT_OF(files); i++)
		for (size_t j = 0; j < i; j++)
			cr_expect_neq(hash_of(files[i]), hash_of(files[j]));
	cr_expect_eq(hash_of("# nothing\nversion 1"), 0);
	cr_expect_eq(coll_rules_hash(NULL), 0);
}

Test(rules, are_written_as_they_are_read)
{
	static const char *const lines[] = {
		"allreduce 2-1024 64K- ring",
		"scan * 0-4097 chain",
		"barrier 8 * central",
		"alltoall 3- 1M-2G bruck",
	};

	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		struct coll_rules *rules = rules_of(lines[i]);
		char text[COLL_RULE_SIZE];

		coll_rule_format(&rules->lines[0].rule, text);
		cr_expect_str_eq(text, lines[i]);
		coll_rules_free(rules);
	}
}

Test(rules, read_as_ever_from_a_tuner_that_knew_no_movers)
{
	struct coll_rules *rules =
		rules_of("# Measured by fi_coll_tune on tcp;ofi_rxm;ofi_coll (libfabric 1.17), "
			 "reduction kernels: avx512\n"
			 "version 1\n"
			 "# collective     ranks  bytes                algorithm\n"
			 "barrier          2      *                    flat\n"
			 "broadcast        2      8192-16383           binomial\n"
			 "broadcast        2      16384-131071         flat\n"
			 "alltoall         2      8192-16383           flat\n"
			 "alltoall         2      16384-32767          pairwise\n"
			 "alltoall         2      32768-131071         flat\n"
			 "allreduce        2      8192-65535           recursive_doubling\n"
			 "allreduce        2      65536-131071         flat\n"
			 "allgather        2      8192-16383           flat\n"
			 "allgather        2      16384-32767          ring\n"
			 "allgather        2      32768-131071         flat\n"
			 "reduce_scatter   2      8192-32767           flat\n"
			 "reduce_scatter   2      32768-131071         ring\n"
			 "reduce           2      8192-16383           binomial\n"
			 "reduce           2      16384-131071         flat\n"
			 "scatter          2      8192-131071          flat\n"
			 "gather           2      8192-131071          flat\n");

	cr_expect_eq(rules->count, 17);
	cr_expect_eq(rules->protocol_count, 0);
	cr_expect_eq(coll_rules_hash(rules), 0x0f07a286fdd9459bULL);
	coll_rules_free(rules);
}

Test(rules, keep_mover_lines_apart_and_in_order)
{
	struct coll_rules *rules =
		rules_of("mover 2-8 64K- cma\nreduce * * chain\nMOVER\t*\t-1m\tStream # far\r\n"
			 "mover 9 * copy");
	const struct coll_protocol_line expected[] = {
		{ { 2, 8 }, { 64 * KIB, UINT64_MAX }, COLL_PROTOCOL_PULL, 1 },
		{ { 0, UINT64_MAX }, { 0, MIB }, COLL_PROTOCOL_STREAM, 3 },
		{ { 9, 9 }, { 0, UINT64_MAX }, COLL_PROTOCOL_COPY, 4 },
	};

	cr_expect_eq(rules->count, 1);
	cr_assert_eq(rules->protocol_count, COUNT_OF(expected));
	cr_expect_arr_eq(rules->protocols, expected, sizeof(expected));
	coll_rules_free(rules);
}

Test(rules, hash_alike_whatever_their_mover_lines)
{
	cr_expect_eq(hash_of("mover * * cma"), 0);
	cr_expect_eq(hash_of("mover * * copy\nreduce * * chain"), hash_of("reduce * * chain"));
}

Test(rules, name_the_line_and_the_reason_of_a_mistake)
{
	expect_error("\r\n#\r\nbcast * * flat",
		     ":3: unknown collective 'bcast'; there are: barrier");
	expect_error("gather * * ring",
		     ":1: gather has no algorithm 'ring'; it has: flat binomial");
	expect_error("gather * flat", ":1: expected the 4 fields");
	expect_error("gather * 64 K flat", ":1: expected the 4 fields");
	expect_error("gather 8-2 * flat", ":1: the range of ranks '8-2' ends before it starts");
	expect_error("gather 0 * flat", ":1: no group has '0' ranks");
	expect_error("gather two * flat", ":1: 'two' is not a range of ranks");
	expect_error("gather * 1.5M flat", ":1: '1.5M' is not a range of bytes");
	expect_error("gather * - flat", ":1: '-' is not a range of bytes");
	expect_error("gather * 1--2 flat", ":1: '1--2' is not a range of bytes");
	expect_error("gather * 99999999999999999999 flat", ":1: '99999999999999999999' is not");
	expect_error("gather * 99999999T flat", ":1: '99999999T' is not");
	expect_error("gatherv * 64K- flat", ":1: gatherv is not chosen by size");
	expect_error("mover * * auto", ":1: unknown mover 'auto'; there are: copy stream cma");
	expect_error("mover 0 * cma", ":1: no group has '0' ranks");
	expect_error("mover * 2M-1M cma", ":1: the range of bytes '2M-1M' ends before it starts");
	expect_error("mover * cma", ":1: expected the 4 fields");
	expect_error("gather * * cma", ":1: gather has no algorithm 'cma'");
	expect_error("version 3\ngather * * flat",
		     ":1: this release reads only 'version 1' and 'version 2'");
	expect_error(
		"model latency 1,5",
		":1: latency takes a number, with a point and no unit, from 0 to 1e+09, not '1,5'");
	expect_error("model nics 0", ":1: nics takes a whole number from 1 to 64, not '0'");
	expect_error("model gap 1\nModel GAP x", ":2: gap takes a number");
	expect_error("model gap", ":1: expected the 3 fields model PARAMETER VALUE, found 2");
}

Test(rules, point_at_a_character_that_only_looks_right)
{
	expect_error("gather\u00a0* * flat", ":1: column 7 has the byte 0xc2");
	expect_error("\ufeffgather 2\u20138 * flat", ":1: column 9 has the byte 0xe2");
	expect_error("\033[0m# coloured\ngather * * flat\x7f",
		     ":1: column 1 has the byte 0x1b, which is not printable ASCII; retype it\n"
		     ":2: column 16 has the byte 0x7f");
}

Test(rules, without_a_common_size_take_any_range_from_0_as_a_star)
{
	cr_expect_eq(hash_of("alltoallv * -1K pairwise"), hash_of("alltoallv * * pairwise"));
}

Test(rules, report_every_bad_line)
{
	expect_error("gather\ngather * * flat\ngather 0 * flat\n",
		     ":1: expected the 4 fields COLLECTIVE RANKS BYTES ALGORITHM, found 1\n"
		     ":3: no group has");
}

Test(rules, refuse_what_is_no_text_file)
{
	char error[ERROR_SIZE], long_line[2000] = { 0 };
	struct coll_rules *rules;

	cr_expect_eq(load_rules("\xff\xfeg\0a\0", 6, &rules, error), -FI_EINVAL);
	cr_expect_str_eq(error, ":1: not plain text; save the file as UTF-8");
	expect_error(memset(long_line, 'x', sizeof(long_line) - 1), ":1: the line is longer");

	cr_expect_eq(coll_rules_load("no/such/rules", &rules, error, sizeof(error)), -FI_EINVAL);
	cr_expect_str_eq(error, "no/such/rules: No such file or directory");
	cr_expect_eq(coll_rules_load(".", &rules, error, 7), -FI_EINVAL);
	cr_expect_str_eq(error, ".: Is ");
}
