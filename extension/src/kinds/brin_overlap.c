/*
 * brin_overlap.c
 *		leafwatch_brin: how much of a table a search for one value reads.
 *
 * Values of live rows stand for the searches.  A sample of summaries shows how
 * many of them each range matches.  Then the rows of a few ranges are read,
 * and summarized afresh.  A range's chance of that grows with what it matches,
 * so the effort goes to the ranges that do the harm, however few they are.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_am.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/float.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "kinds/brin_ranges.h"
#include "request.h"

#define DEFAULT_RANGES 1000
#define DEFAULT_TABLE_PAGES 8800
#define MOST_SEARCHES 400
#define MOST_RANGES_READ 32
#define FEWEST_RANGES_READ 8

/* A range that matches no more of the searches is not read, and counts as it is. */
#define NARROW_SHARE 0.01

/* A minmax-multi summary keeps 15 gaps by default.  It picks them by distance and we by rank, so allow for fewer. */
#define MULTI_GAPS 12

typedef struct SampledRange
{
	BlockNumber first;
	BlockNumber pages;
	double		weighted_pages; /* those that it stands for */
	RangeState	state;
	bool		is_last;
	double		matched;		/* the share of the searches */
} SampledRange;

/* Shares are of the table's pages. */
typedef struct Overlap
{
	RangeMap	map;
	RangeColumn column;
	ValueReader reader;
	Random		random;
	MemoryContext range_context;
	BlockNumber table_pages;

	int			search_count;
	Datum		searches[MOST_SEARCHES];	/* sorted */
	double		filled_share;	/* of the rows, those that are not null */

	/* How many more pages each search reads than the one before it. */
	double		page_steps[MOST_SEARCHES + 1];

	Sample		sample;
	SampledRange *ranges;
	Ratio		read;
	Ratio		unsummarized;

	int			ranges_read;
	bool		is_partial;
	double		saved_by_summarizing;
	double		saved_by_rebuild;
	double		saved_by_multi;
} Overlap;

static int
compare_values(const void *one, const void *other, void *column)
{
	return is_less(column, *(const Datum *) one, *(const Datum *) other) ?
		-1 : is_less(column, *(const Datum *) other, *(const Datum *) one);
}

/* One value from each of some pages. */
static void
draw_searches(Overlap *overlap)
{
	ValueReader *reader = &overlap->reader;
	RangeColumn *column = &overlap->column;
	int			pages_with_rows = 0;

	while (leafwatch_next_values(reader))
	{
		pages_with_rows += reader->row_count > 0;
		if (reader->value_count == 0)
			continue;
		overlap->filled_share += (double) reader->value_count / reader->row_count;
		overlap->searches[overlap->search_count++] =
			datumCopy(reader->values[random_below(&overlap->random, reader->value_count)], column->is_by_value, column->type_bytes);
	}
	overlap->filled_share /= Max(pages_with_rows, 1);
	qsort_arg(overlap->searches, overlap->search_count, sizeof(Datum), compare_values, column);
}

/* How many searches are for less than the value, or for no more than it. */
static int
rank_of(Overlap *overlap, Datum value, bool counts_equal)
{
	int			low = 0;
	int			high = overlap->search_count;

	while (low < high)
	{
		int			middle = (low + high) / 2;
		Datum		search = overlap->searches[middle];

		if (counts_equal ? !is_less(&overlap->column, value, search) : is_less(&overlap->column, search, value))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The share of the searches that the summary matches.  Each of them is charged the pages. */
static double
match(Overlap *overlap, const Summary *summary, double pages)
{
	int			matched = 0;

	for (int at = 0; at < summary->interval_count; at++)
	{
		int			first = rank_of(overlap, summary->ends[2 * at], false);
		int			end = rank_of(overlap, summary->ends[2 * at + 1], true);

		if (end <= first)
			continue;
		matched += end - first;
		overlap->page_steps[first] += pages;
		overlap->page_steps[end] -= pages;
	}
	return Min(1, (double) matched / Max(overlap->search_count, 1));
}

static void
sample_summaries(Overlap *overlap)
{
	BlockSource *numbers = leafwatch_sample_blocks(&overlap->sample, random_fork(&overlap->random));
	MemoryContext outer = MemoryContextSwitchTo(overlap->range_context);

	for (BlockNumber ordinal = 0; ordinal < sample_size(&overlap->sample); ordinal++)
	{
		BlockNumber number = numbers->next(numbers);
		Draw		draw = leafwatch_draw(&overlap->sample, ordinal);
		SampledRange *range = &overlap->ranges[ordinal];
		Summary		summary;

		range->first = number * overlap->map.pages_per_range;
		range->pages = Min(overlap->map.pages_per_range, overlap->table_pages - range->first);
		range->weighted_pages = draw.weight * range->pages;
		range->is_last = number == overlap->sample.range_pages - 1;
		range->state = leafwatch_read_range(&overlap->map, number, overlap->search_count > 0 ? &overlap->column : NULL, &summary);
		range->matched = range->state == RANGE_SUMMARIZED ? match(overlap, &summary, range->weighted_pages) : 1;
		ratio_add(&overlap->read, &draw, range->matched * range->pages, range->pages);
		ratio_add(&overlap->unsummarized, &draw, range->state == RANGE_UNSUMMARIZED && !range->is_last ? range->pages : 0, range->pages);
		MemoryContextReset(overlap->range_context);
	}
	MemoryContextSwitchTo(outer);
}

/* A range's values in the order of the searches: reach[n] is past the searches equal to one that ranks n, or -1. */
static void
note_rank(Overlap *overlap, int *reach, Datum value)
{
	int			rank = rank_of(overlap, value, false);
	bool		is_searched = rank < overlap->search_count && !is_less(&overlap->column, value, overlap->searches[rank]);

	if (reach[rank] <= rank)
		reach[rank] = is_searched ? Max(rank, rank_of(overlap, value, true)) : rank;
}

static int
compare_descending(const void *one, const void *other)
{
	return *(const int *) other - *(const int *) one;
}

/* The share of the searches that fall in the widest gaps between a range's values.  A lone one does by chance. */
static double
share_in_gaps(const int *reach, int search_count)
{
	int			gaps[MOST_SEARCHES + 1];
	int			gap_count = 0;
	int			reached = -1;
	int			searches = 0;

	for (int rank = 0; rank <= search_count; rank++)
	{
		if (reach[rank] >= 0 && reached >= 0 && rank - reached > 1)
			gaps[gap_count++] = rank - reached;
		reached = Max(reached, reach[rank]);
	}
	qsort(gaps, gap_count, sizeof(int), compare_descending);
	for (int at = 0; at < Min(gap_count, MULTI_GAPS); at++)
		searches += gaps[at];
	return (double) searches / search_count;
}

/* Summarizes the range afresh.  It stands for that share of the table. */
static void
read_range(Overlap *overlap, const SampledRange *range, double share, int most_pages)
{
	ValueReader *reader = &overlap->reader;
	Sample		pages = leafwatch_plan_sample(range->first, range->first + range->pages, most_pages);
	int			reach[MOST_SEARCHES + 1];
	MemoryContext outer;
	BrinValues *building;
	Summary		fresh;
	double		saved;

	leafwatch_scan_restart(reader->pages.scanner, leafwatch_sample_blocks(&pages, random_fork(&overlap->random)));
	memset(reach, -1, sizeof(reach));
	outer = MemoryContextSwitchTo(overlap->range_context);
	building = leafwatch_summary_begin(&overlap->column);
	while (leafwatch_next_values(reader))
	{
		for (int at = 0; at < reader->value_count; at++)
		{
			leafwatch_summary_add(&overlap->column, building, reader->values[at]);
			if (overlap->column.multi_opclass != NULL)
				note_rank(overlap, reach, reader->values[at]);
		}
	}
	fresh = leafwatch_summary_end(&overlap->column, building);
	saved = share * Max(0, range->matched - match(overlap, &fresh, 0));
	MemoryContextSwitchTo(outer);
	MemoryContextReset(overlap->range_context);

	overlap->ranges_read++;
	overlap->is_partial |= pages.stretches > 0 || reader->has_passed_over;
	overlap->saved_by_summarizing += range->state == RANGE_UNSUMMARIZED ? saved : 0;
	overlap->saved_by_rebuild += saved;
	overlap->saved_by_multi += saved + share * share_in_gaps(reach, overlap->search_count);
}

/* The pages that it adds to the average search, if it is worth reading.  A growing table's last range never has a summary for long. */
static double
harm_of(const SampledRange *range)
{
	bool		is_growing = range->is_last && range->state == RANGE_UNSUMMARIZED;

	return is_growing || range->matched <= NARROW_SHARE ? 0 : range->matched * range->weighted_pages;
}

/* Reads every harmful range if they are few, and otherwise those at equal steps along their summed harm. */
static void
read_ranges(Overlap *overlap, int table_pages)
{
	SampledRange *end = overlap->ranges + sample_size(&overlap->sample);
	int			wanted = Max(FEWEST_RANGES_READ, Min(MOST_RANGES_READ, table_pages / overlap->map.pages_per_range));
	int			harmful = 0;
	double		step = 0;
	double		position = random_fraction(&overlap->random);

	for (SampledRange *range = overlap->ranges; range < end; range++)
	{
		harmful += harm_of(range) > 0;
		step += harm_of(range) / wanted;
	}
	for (SampledRange *range = overlap->ranges; range < end; range++)
	{
		double		hits;

		if (harm_of(range) == 0)
			continue;
		hits = floor(position + harm_of(range) / step) - floor(position);
		position += harm_of(range) / step;
		if (harmful <= wanted)
			read_range(overlap, range, range->weighted_pages / overlap->read.x_total, table_pages / harmful);
		else if (hits > 0)
			read_range(overlap, range, hits * step / range->matched / overlap->read.x_total, table_pages / wanted);
	}
}

/* In a sorted table a search reads the rows that have its value, one range more, and a last range without a summary. */
static double
least_share(Overlap *overlap)
{
	SampledRange *last = &overlap->ranges[sample_size(&overlap->sample) - 1];
	double		count = overlap->search_count;
	double		equal_pairs = 0;
	double		pages = overlap->map.pages_per_range + (last->is_last && last->state == RANGE_UNSUMMARIZED ? last->pages : 0);

	for (int at = 0; at < count; at++)
		equal_pairs += rank_of(overlap, overlap->searches[at], true) - rank_of(overlap, overlap->searches[at], false) - 1;
	return overlap->filled_share * equal_pairs / (count * Max(count - 1, 1)) + pages / overlap->table_pages;
}

/* Both the ranges and the searches are samples. */
static double
read_margin(Overlap *overlap)
{
	double		count = overlap->search_count;
	double		share = 0;
	double		sum = 0;
	double		squares = 0;

	for (int at = 0; at < count; at++)
	{
		share += overlap->page_steps[at] / overlap->read.x_total;
		sum += share;
		squares += share * share;
	}
	return Min(1, hypot(leafwatch_ratio_margin(&overlap->read, &overlap->sample, overlap->map.pages_per_range),
						leafwatch_margin((squares - sum * sum / count) / (count * Max(count - 1, 1)), 0.5 / count)));
}

static void
measure(Overlap *overlap, bool has_column, int table_pages)
{
	if (has_column)
		draw_searches(overlap);
	sample_summaries(overlap);
	if (overlap->search_count > 0)
		read_ranges(overlap, table_pages - overlap->reader.pages.pages_visited);
}

/* A data type's own error may quote a value, which the caller need have no right to see. */
static void
measure_discreetly(Overlap *overlap, bool has_column, int table_pages)
{
	MemoryContext outer = CurrentMemoryContext;

	PG_TRY();
	{
		measure(overlap, has_column, table_pages);
	}
	PG_CATCH();
	{
		int			code = geterrcode();

		if (ERRCODE_TO_CATEGORY(code) != ERRCODE_DATA_EXCEPTION)
			PG_RE_THROW();
		MemoryContextSwitchTo(outer);
		FlushErrorState();
		ereport(ERROR,
				errcode(code),
				errmsg("could not compare a value of index \"%s\", after reading block %u of its table",
					   RelationGetRelationName(overlap->map.index), overlap->reader.pages.current_block));
	}
	PG_END_TRY();
}

static Overlap *
begin(Relation index, Relation table, const ScanRequest *request, int sample_ranges, int table_pages)
{
	Overlap    *overlap = palloc0(sizeof(Overlap));
	Sample		pages;

	overlap->map = leafwatch_open_range_map(index);
	overlap->random = request->random;
	overlap->range_context = AllocSetContextCreate(CurrentMemoryContext, "leafwatch range", ALLOCSET_DEFAULT_SIZES);
	overlap->table_pages = RelationGetNumberOfBlocks(table);
	overlap->sample = leafwatch_plan_sample(0, ceil((double) overlap->table_pages / overlap->map.pages_per_range), sample_ranges);
	overlap->ranges = palloc(sample_size(&overlap->sample) * sizeof(SampledRange));

	pages = leafwatch_plan_sample(0, overlap->table_pages, Min(MOST_SEARCHES, table_pages / 4));
	overlap->reader.column = &overlap->column;
	overlap->reader.context = AllocSetContextCreate(CurrentMemoryContext, "leafwatch values", ALLOCSET_DEFAULT_SIZES);
	overlap->reader.pages.table = table;
	overlap->reader.pages.scanner =
		leafwatch_scan_begin(table, leafwatch_sample_blocks(&pages, random_fork(&overlap->random)), request->streaming);
	return overlap;
}

static void
add_optional_text(Row *row, const char *name, const char *text)
{
	leafwatch_row_add(row, name, text != NULL ? CStringGetTextDatum(text) : 0, text != NULL);
}

static void
add_percent(Row *row, const char *name, double share)
{
	leafwatch_row_add_decimal(row, name, share < 0 ? 0 : 100 * share);
}

static void
add_figures(Row *row, Overlap *overlap)
{
	bool		is_judged = overlap->search_count > 0;
	double		unknown = get_float8_nan();
	double		read = is_judged ? leafwatch_ratio_value(&overlap->read) : unknown;
	double		rebuilt = read - overlap->saved_by_rebuild;
	double		least = is_judged ? fmin(least_share(overlap), rebuilt) : unknown;
	const char *multi_opclass = is_judged && !overlap->is_partial ? overlap->column.multi_opclass : NULL;

	leafwatch_row_add(row, "judged_column", Int32GetDatum(overlap->column.key + 1), is_judged);
	add_percent(row, "read_percent", read);
	leafwatch_row_add_margin(row, "read_margin", is_judged ? read_margin(overlap) : unknown);
	add_percent(row, "summarized_read_percent", read - overlap->saved_by_summarizing);
	add_percent(row, "rebuilt_read_percent", rebuilt);
	add_percent(row, "multi_read_percent", multi_opclass != NULL ? fmax(least, read - overlap->saved_by_multi) : unknown);
	add_optional_text(row, "multi_opclass", multi_opclass);
	add_percent(row, "least_read_percent", least);
	leafwatch_row_add(row, "partly_read", BoolGetDatum(overlap->is_partial), true);
	add_percent(row, "unsummarized_percent", leafwatch_ratio_value(&overlap->unsummarized));
	leafwatch_row_add_margin(row, "unsummarized_margin",
							 leafwatch_ratio_margin(&overlap->unsummarized, &overlap->sample, overlap->map.pages_per_range));
	leafwatch_row_add_count(row, "table_size", (double) overlap->table_pages * BLCKSZ);
	leafwatch_row_add_count(row, "pages_per_range", overlap->map.pages_per_range);
	leafwatch_row_add_count(row, "sampled_ranges", sample_size(&overlap->sample));
	leafwatch_row_add_count(row, "ranges_read", overlap->ranges_read);
	leafwatch_row_add_count(row, "visited_table_pages", overlap->reader.pages.pages_visited);
}

PG_FUNCTION_INFO_V1(leafwatch_brin);

Datum
leafwatch_brin(PG_FUNCTION_ARGS)
{
	int			sample_ranges = leafwatch_int_argument(fcinfo, 1, "sample_ranges", 2, 1000000, DEFAULT_RANGES);
	int			table_pages = leafwatch_int_argument(fcinfo, 3, "table_pages", 32, PG_INT32_MAX, DEFAULT_TABLE_PAGES);
	int			key_column = leafwatch_int_argument(fcinfo, 4, "key_column", 1, INDEX_MAX_KEYS, 0);
	ScanRequest request;
	Relation	index;
	Relation	table;
	Overlap    *overlap;
	const char *not_checked;
	Row			row;

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	request = leafwatch_read_seeded_request(fcinfo);
	index = leafwatch_open_index_and_table(request.relation_oid, BRIN_AM_OID, &table);
	overlap = begin(index, table, &request, sample_ranges, table_pages);
	not_checked = leafwatch_choose_column(index, table, key_column, &overlap->column);
	measure_discreetly(overlap, not_checked == NULL, table_pages);
	if (not_checked == NULL && overlap->search_count == 0)
		not_checked = "The sampled pages have no live row with a value to search for.";

	row = leafwatch_row_begin(fcinfo);
	add_figures(&row, overlap);
	add_optional_text(&row, "not_checked", not_checked);
	leafwatch_row_add(&row, "used_seed", Int64GetDatum(request.seed), true);
	leafwatch_add_cost_columns(&row, &request.meter, leafwatch_scan_path(overlap->reader.pages.scanner));
	leafwatch_scan_end(overlap->map.scanner);
	leafwatch_table_end(&overlap->reader.pages);
	leafwatch_close(index);
	leafwatch_close(table);
	return leafwatch_row_end(&row);
}
