/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * In each call one of a group's ranks is the last to come, and waits for no other. So the quickest
 * 1/ranks of a row's calls show what moving its data takes, and the rest of its time is waiting.
 * That needs no common clock. For the same reason a late rank spends the least time in its calls.
 */
#include "engine/report_text.h"

#include <inttypes.h>
#include <stdlib.h>

#include "algo/algo.h"

#define MOST_LATE_RANKS 8
/* A smaller difference between ranks names nobody. */
#define LEAST_LATENESS_NS 10000000
#define LEAST_LATENESS_SHARE 50

/* Calls are a rank's of the group, and times the mean over the job's ranks. */
struct figures {
	const char *name, *algorithm;
	uint64_t calls, time, waiting;
};

static struct coll_tally_bin total_of(const struct coll_tally_row *row)
{
	struct coll_tally_bin total = { 0 };

	for (int i = 0; i < COLL_TALLY_BINS; i++) {
		total.calls += row->bins[i].calls;
		total.time += row->bins[i].time;
	}
	return total;
}

static struct figures figures_of(const struct coll_tally *tally, const struct coll_tally_row *row)
{
	struct coll_tally_bin total = total_of(row);
	uint64_t calls = howmany(total.calls, row->ranks), left = calls;
	bool is_message = row->kind == COLL_TALLY_MESSAGE;
	double moving = 0;

	for (const struct coll_tally_bin *bin = row->bins; left; bin++) {
		uint64_t taken = MIN(left, bin->calls);

		moving += taken ? (double) bin->time / bin->calls * taken * total.calls / calls : 0;
		left -= taken;
	}
	return (struct figures){
		is_message ? "send/receive" : coll_kind_name(row->kind),
		is_message ? "direct" : coll_algo_name(coll_algo_at(row->kind, row->algorithm)),
		calls,
		total.time / tally->rank_count,
		(total.time - MIN((uint64_t) moving, total.time)) / tally->rank_count,
	};
}

static int longest_first(const struct coll_tally_row *a, const struct coll_tally_row *b)
{
	return (total_of(a).time < total_of(b).time) - (total_of(a).time > total_of(b).time);
}

static int shortest_first(const void *left, const void *right)
{
	const struct coll_tally_rank *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

struct totals {
	uint64_t lifetime, time, waiting;
	/* The most that any rank spent in its calls. The late ranks are the first. */
	uint64_t most;
	uint32_t late_count;
};

static struct totals add_up(const struct coll_tally *tally)
{
	struct totals totals = { .most = tally->ranks[tally->rank_count - 1].time };

	for (const struct coll_tally_row *row = tally->rows; row; row = row->hh.next) {
		totals.time += figures_of(tally, row).time;
		totals.waiting += figures_of(tally, row).waiting;
	}
	for (uint32_t i = 0; i < tally->rank_count; i++)
		totals.lifetime += tally->ranks[i].lifetime / tally->rank_count;
	for (uint32_t i = 0; i < MIN(tally->rank_count, MOST_LATE_RANKS); i++)
		totals.late_count += totals.most - tally->ranks[i].time >
				     MAX(MAX(totals.most / 2, LEAST_LATENESS_NS),
					 totals.lifetime / LEAST_LATENESS_SHARE);
	return totals;
}

static double seconds(uint64_t ns)
{
	return (double) ns / 1e9;
}

static void print_rows(const struct coll_tally *tally, FILE *file)
{
	fprintf(file, "\n%-16s %6s %17s %10s %11s %11s %11s  %s\n", "collective", "ranks", "bytes",
		"calls", "time (s)", "moving (s)", "waiting (s)", "algorithm");
	for (const struct coll_tally_row *row = tally->rows; row; row = row->hh.next) {
		struct figures figures = figures_of(tally, row);
		char bytes[48];

		snprintf(bytes, sizeof(bytes),
			 row->least_bytes == row->most_bytes ? "%" PRIu64 : "%" PRIu64 "-%" PRIu64,
			 row->least_bytes, row->most_bytes);
		fprintf(file, "%-16s %6u %17s %10" PRIu64 " %11.6f %11.6f %11.6f  %s\n",
			figures.name, row->ranks, bytes, figures.calls, seconds(figures.time),
			seconds(figures.time - figures.waiting), seconds(figures.waiting),
			figures.algorithm);
	}
}

static void print_text(const struct coll_tally *tally, const struct totals *totals, FILE *file)
{
	fprintf(file,
		"ofi_coll's report on %u of %u ranks\n\nA rank ran for %.3f s in the mean, and "
		"spent "
		"%.3f s in collectives:\n%.3f s moving data, and %.3f s waiting for late "
		"ranks.\n\n",
		tally->rank_count, tally->size, seconds(totals->lifetime), seconds(totals->time),
		seconds(totals->time - totals->waiting), seconds(totals->waiting));
	if (!totals->late_count)
		fputs("No rank was late much more often than the others.\n", file);
	for (const struct coll_tally_rank *rank = tally->ranks;
	     rank < tally->ranks + totals->late_count; rank++)
		fprintf(file,
			"Rank %u (pid %u on %s) was late: others waited up to %.3f s longer.\n",
			rank->rank, rank->pid, rank->host, seconds(totals->most - rank->time));
	print_rows(tally, file);
	if (tally->note_count)
		fprintf(file, "\n%-32s %10s  %s\n", "left to MPI", "calls",
			"why (calls are summed over the ranks)");
	for (const struct coll_tally_note *note = tally->notes;
	     note < tally->notes + tally->note_count; note++)
		fprintf(file, "%-32s %10" PRIu64 "  %s\n", note->call, note->calls, note->reason);
}

/* A name need not be UTF-8, so every byte beyond ASCII is escaped too. */
static void print_string(const char *key, const char *text, FILE *file)
{
	fprintf(file, "\"%s\": \"", key);
	for (const unsigned char *at = (const unsigned char *) text; *at; at++) {
		if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
			fprintf(file, "\\u%04x", *at);
		else
			fputc(*at, file);
	}
	fputs("\", ", file);
}

static void print_json(const struct coll_tally *tally, const struct totals *totals, FILE *file)
{
	fprintf(file,
		"{\"ranks\": %u, \"ranks_reported\": %u, \"run_ns\": %" PRIu64
		", \"moving_ns\": %" PRIu64 ", \"waiting_ns\": %" PRIu64 ",\n\"late_ranks\": [",
		tally->size, tally->rank_count, totals->lifetime, totals->time - totals->waiting,
		totals->waiting);
	for (uint32_t i = 0; i < totals->late_count; i++) {
		fprintf(file, "%s\n  {\"rank\": %u, \"pid\": %u, ", i ? "," : "",
			tally->ranks[i].rank, tally->ranks[i].pid);
		print_string("host", tally->ranks[i].host, file);
		fprintf(file, "\"late_ns\": %" PRIu64 "}", totals->most - tally->ranks[i].time);
	}
	fputs("],\n\"collectives\": [", file);
	for (const struct coll_tally_row *row = tally->rows; row; row = row->hh.next) {
		struct figures figures = figures_of(tally, row);

		fputs(row == tally->rows ? "\n  {" : ",\n  {", file);
		print_string("collective", figures.name, file);
		print_string("algorithm", figures.algorithm, file);
		fprintf(file,
			"\"ranks\": %u, \"least_bytes\": %" PRIu64 ", \"most_bytes\": %" PRIu64
			", \"calls\": %" PRIu64 ", \"moving_ns\": %" PRIu64
			", \"waiting_ns\": %" PRIu64 "}",
			row->ranks, row->least_bytes, row->most_bytes, figures.calls,
			figures.time - figures.waiting, figures.waiting);
	}
	fputs("],\n\"left_to_mpi\": [", file);
	for (uint32_t i = 0; i < tally->note_count; i++) {
		fputs(i ? ",\n  {" : "\n  {", file);
		print_string("call", tally->notes[i].call, file);
		print_string("reason", tally->notes[i].reason, file);
		fprintf(file, "\"calls\": %" PRIu64 "}", tally->notes[i].calls);
	}
	fputs("]}\n", file);
}

void coll_report_print(struct coll_tally *tally, bool as_json, FILE *file)
{
	struct totals totals;

	HASH_SORT(tally->rows, longest_first);
	qsort(tally->ranks, tally->rank_count, sizeof(*tally->ranks), shortest_first);
	totals = add_up(tally);
	(as_json ? print_json : print_text)(tally, &totals, file);
}
