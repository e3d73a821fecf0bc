/*
 * survey.c
 *		Reads the pages of one heap file, or a sample of them.
 */
#include "postgres.h"

#include "utils/rel.h"

#include "heap/rewrite.h"
#include "heap/survey.h"
#include "table.h"

/* A private copy of a page, and which of its tuples were alive while it was locked. */
typedef struct JudgedPage
{
	PGAlignedBlock copy;
	BlockNumber block;
	int			live_count;
	ItemIdData	live[MaxOffsetNumber];
	int			live_bytes;
	int			dead_bytes;
} JudgedPage;

static void
judge_tuples(Relation table, const ScannedPage *scanned, JudgedPage *judged)
{
	int			last_offset = PageGetMaxOffsetNumber(scanned->page);

	for (int offset = FirstOffsetNumber; offset <= last_offset; offset++)
	{
		ItemId		item = PageGetItemId(scanned->page, offset);

		if (!ItemIdIsNormal(item))
			continue;
		if (leafwatch_is_live(leafwatch_tuple_at(table, scanned, item)))
		{
			judged->live[judged->live_count++] = *item;
			judged->live_bytes += item_bytes(ItemIdGetLength(item));
		}
		else
			judged->dead_bytes += item_bytes(ItemIdGetLength(item));
	}
}

/* False at the end.  The page is unlocked on return. */
static bool
judge_next_page(TableReader *reader, JudgedPage *judged)
{
	ErrorContextCallback context = {.callback = leafwatch_name_page,.arg = reader};
	ScannedPage scanned;

	if (!leafwatch_scan_next(reader->scanner, &scanned))
		return false;
	judged->block = reader->current_block = scanned.block;
	judged->live_count = judged->live_bytes = judged->dead_bytes = 0;

	context.previous = error_context_stack;
	error_context_stack = &context;
	if (!PageIsNew(scanned.page) && ((PageHeader) scanned.page)->pd_special != BLCKSZ)
		leafwatch_report_table_damage(reader->table, scanned.block, "It is not a page of a table.");
	judge_tuples(reader->table, &scanned, judged);
	error_context_stack = context.previous;

	if (judged->live_count > 0)
		memcpy(judged->copy.data, scanned.page, BLCKSZ);
	leafwatch_scan_release(reader->scanner);
	return true;
}

static void
rewrite_page(Rewrite *rewrite, JudgedPage *judged)
{
	for (int at = 0; at < judged->live_count; at++)
	{
		HeapTupleHeader tuple = (HeapTupleHeader) (judged->copy.data + ItemIdGetOffset(&judged->live[at]));

		if (!leafwatch_rewrite_row(rewrite, tuple, ItemIdGetLength(&judged->live[at])))
			leafwatch_report_table_damage(rewrite->table, judged->block, "A row's values do not fit in it.");
	}
}

/* The rewrite runs on from page to page, as if the sample were the whole table. */
static void
add_page(HeapSurvey *survey, Rewrite *rewrite, JudgedPage *judged, const Draw *draw)
{
	double		row_bytes = -filler_bytes(&rewrite->rows);
	double		chunk_bytes = -filler_bytes(&rewrite->chunks);

	rewrite->totals = (RewriteTotals) {0};
	rewrite_page(rewrite, judged);
	row_bytes += filler_bytes(&rewrite->rows);
	chunk_bytes += filler_bytes(&rewrite->chunks);

	ratio_add(&survey->rows, draw, row_bytes, judged->live_bytes);
	survey->most_bytes_per_page = Max(survey->most_bytes_per_page, row_bytes);
	ratio_add(&survey->chunks, draw, chunk_bytes, rewrite->totals.external_bytes);
	survey->pointing_pages += rewrite->totals.external_bytes > 0;
	survey->live_rows += draw->weight * judged->live_count;
	survey->dead_tuple_bytes += draw->weight * judged->dead_bytes;
	survey->dropped_inline_bytes += draw->weight * rewrite->totals.dropped_inline_bytes;
	survey->dropped_external_bytes += draw->weight * rewrite->totals.dropped_external_bytes;
}

/* Where the rows end, as far as the pages read so far tell. */
typedef struct Tail
{
	BlockNumber live_end;		/* just past the last page with a live row */
	BlockNumber first_empty;	/* the first page read after that, or the range's end */
	BlockNumber end;
} Tail;

static void
note_page(Tail *tail, const JudgedPage *judged)
{
	if (judged->live_count > 0)
	{
		tail->live_end = judged->block + 1;
		tail->first_empty = tail->end;
	}
	else
		tail->first_empty = Min(tail->first_empty, judged->block);
}

/*
 * One live row keeps VACUUM from cutting off the pages before it, and a sample
 * easily misses one.  So read back from the end, in runs that double, since
 * the very last page usually settles it.  If half a sample's worth is empty,
 * trust the sample for the rest.
 */
static void
walk_tail(HeapSurvey *survey, TableReader *reader, JudgedPage *judged, Tail *tail)
{
	BlockNumber budget = sample_size(&survey->sample) / 2;
	BlockNumber floor = Max(tail->live_end, tail->end - budget);
	BlockNumber start = tail->end;

	for (BlockNumber run = 1; start > Max(floor, tail->live_end); run *= 2)
	{
		BlockNumber end = start;

		start -= Min(run, start - floor);
		leafwatch_scan_restart(reader->scanner, leafwatch_block_range(start, end));
		while (judge_next_page(reader, judged))
			note_page(tail, judged);
	}
	survey->visited_tail_pages = tail->end - start;
	survey->tail_sampled = start > tail->live_end && tail->first_empty < start;
	if (start <= tail->live_end)
		tail->first_empty = tail->live_end;
}

HeapSurvey
leafwatch_survey_heap(Relation table, Sample sample, Random random, bool streaming)
{
	BlockNumber end = sample.first + sample.range_pages;
	TableReader reader = {
		.table = table,
		.scanner = leafwatch_scan_begin(table, leafwatch_sample_blocks(&sample, random), streaming),
	};
	Rewrite		rewrite = leafwatch_rewrite_begin(table);
	HeapSurvey	survey = {
		.sample = sample,
		.read_path = leafwatch_scan_path(reader.scanner),
		.has_dropped_column = rewrite.has_dropped_column,
	};
	Tail		tail = {.live_end = sample.first,.first_empty = end,.end = end};
	JudgedPage *judged = palloc(sizeof(JudgedPage));

	for (BlockNumber ordinal = 0; judge_next_page(&reader, judged); ordinal++)
	{
		Draw		draw = leafwatch_draw(&sample, ordinal);

		add_page(&survey, &rewrite, judged, &draw);
		note_page(&tail, judged);
	}
	if (sample.stretches > 0)
		walk_tail(&survey, &reader, judged, &tail);
	survey.empty_tail_pages = end - tail.first_empty;

	leafwatch_table_end(&reader);
	pfree(judged);
	return survey;
}
