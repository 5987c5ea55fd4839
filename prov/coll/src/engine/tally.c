/* SPDX-License-Identifier: BSD-2-Clause */
/* Adds up tallies. In a file each is its rank, its counts, its rows and its notes. */
#include "engine/tally.h"

#include <stdlib.h>

#include "algo/algo.h"

#define ROW_SIZE offsetof(struct coll_tally_row, hh)

struct coll_tally_row *coll_tally_row(struct coll_tally *tally, const struct coll_tally_row *like)
{
	uint64_t key = like->key;
	struct coll_tally_row *row = COLL_HASH_FIND(tally->rows, key);

	if (row)
		return row;
	row = COLL_HASH_NEW(tally->rows, key);
	if (row)
		memcpy(row, like, offsetof(struct coll_tally_row, bins));
	return row;
}

bool coll_tally_add_note(struct coll_tally *tally, const struct coll_tally_note *note)
{
	struct coll_tally_note *notes = tally->notes;

	for (uint32_t i = 0; i < tally->note_count; i++) {
		if (!memcmp(&notes[i], note, offsetof(struct coll_tally_note, calls))) {
			notes[i].calls += note->calls;
			return true;
		}
	}
	notes = reallocarray(notes, tally->note_count + 1, sizeof(*notes));
	if (!notes)
		return false;
	notes[tally->note_count++] = *note;
	tally->notes = notes;
	return true;
}

void coll_tally_write(const struct coll_tally *tally, const struct coll_tally_rank *rank,
		      double ns_per_cycle, FILE *file)
{
	uint32_t counts[] = { HASH_COUNT(tally->rows), tally->note_count };

	fwrite(rank, sizeof(*rank), 1, file);
	fwrite(counts, sizeof(counts), 1, file);
	for (const struct coll_tally_row *row = tally->rows; row; row = row->hh.next) {
		struct coll_tally_row copy = *row;

		for (int i = 0; i < COLL_TALLY_BINS; i++)
			copy.bins[i].time = (uint64_t) ((double) row->bins[i].time * ns_per_cycle);
		fwrite(&copy, ROW_SIZE, 1, file);
	}
	if (tally->note_count)
		fwrite(tally->notes, sizeof(*tally->notes), tally->note_count, file);
}

static bool is_valid(const struct coll_tally_row *row)
{
	return row->ranks &&
	       (row->kind == COLL_TALLY_MESSAGE ||
		(row->kind < COLL_KIND_COUNT && coll_algo_at(row->kind, row->algorithm)));
}

/* Hosts' cycles differ, so each bin finds its place anew. */
static bool read_row(struct coll_tally *tally, struct coll_tally_rank *rank, FILE *file)
{
	struct coll_tally_row read, *row;

	if (!fread(&read, ROW_SIZE, 1, file) || !is_valid(&read))
		return false;
	row = coll_tally_row(tally, &read);
	if (!row)
		return false;
	row->least_bytes = MIN(row->least_bytes, read.least_bytes);
	row->most_bytes = MAX(row->most_bytes, read.most_bytes);
	for (const struct coll_tally_bin *from = read.bins; from < read.bins + COLL_TALLY_BINS;
	     from++) {
		struct coll_tally_bin *to =
			&row->bins[coll_tally_bin_of(from->time / MAX(from->calls, 1))];

		to->calls += from->calls;
		to->time += from->time;
		rank->time += from->time;
	}
	return true;
}

static bool read_note(struct coll_tally *tally, FILE *file)
{
	struct coll_tally_note note;

	return fread(&note, sizeof(note), 1, file) && !note.call[COLL_TALLY_NAME - 1] &&
	       !note.reason[COLL_TALLY_REASON - 1] && coll_tally_add_note(tally, &note);
}

bool coll_tally_read(struct coll_tally *tally, FILE *file)
{
	struct coll_tally_rank rank, *ranks;
	uint32_t counts[2];
	bool is_whole =
		fread(&rank, sizeof(rank), 1, file) && fread(counts, sizeof(counts), 1, file);

	for (uint32_t i = 0; is_whole && i < counts[0]; i++)
		is_whole = read_row(tally, &rank, file);
	for (uint32_t i = 0; is_whole && i < counts[1]; i++)
		is_whole = read_note(tally, file);
	ranks = is_whole ? reallocarray(tally->ranks, tally->rank_count + 1, sizeof(*ranks)) : NULL;
	if (!ranks)
		return false;
	rank.host[HOST_NAME_MAX] = '\0';
	ranks[tally->rank_count++] = rank;
	tally->ranks = ranks;
	return true;
}

void coll_tally_cleanup(struct coll_tally *tally)
{
	COLL_HASH_FREE(tally->rows);
	free(tally->notes);
	free(tally->ranks);
}
