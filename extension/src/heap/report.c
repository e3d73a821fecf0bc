/*
 * report.c
 *		leafwatch_table: the size of a table and its TOAST table after VACUUM FULL.
 */
#include "postgres.h"

#include <math.h>

#include "access/relation.h"
#include "commands/defrem.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "heap/survey.h"
#include "index.h"
#include "request.h"
#include "table.h"

/* A chunk takes at most a quarter of a page, so a rewrite leaves no more than that empty. */
#define MOST_UNFILLED_SHARE 0.25

typedef struct Estimate
{
	double		bytes;
	double		margin_bytes;
} Estimate;

/* The lock keeps out rewrites and truncation, which are all that can take blocks away. */
static Relation
open_table(Oid table_oid)
{
	Relation	table = relation_open(table_oid, AccessShareLock);
	char		kind = table->rd_rel->relkind;

	if (kind != RELKIND_RELATION && kind != RELKIND_MATVIEW && kind != RELKIND_TOASTVALUE)
		ereport(ERROR,
				errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("relation \"%s\" is not a table with pages", RelationGetRelationName(table)),
				kind == RELKIND_PARTITIONED_TABLE ?
				errhint("A partitioned table has no pages. Scan each partition.") : 0);
	if (!leafwatch_can_judge(table))
		ereport(ERROR,
				errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("leafwatch_table does not read %s tables, such as \"%s\"",
					   get_am_name(table->rd_rel->relam), RelationGetRelationName(table)),
				errhint("It reads heap tables."));
	leafwatch_refuse_unreachable(table);
	return table;
}

/* Allows for a few pages that the sample missed, each as unlike the mean as a page can be. */
static double
sample_margin(const HeapSurvey *survey, double total, double variance, double most_per_page)
{
	const Sample *sample = &survey->sample;
	double		mean;

	if (sample->stretches == 0)
		return 0;
	mean = total / sample->range_pages;
	return leafwatch_margin(variance, sqrt(sample_unread(sample)) * Max(mean, most_per_page - mean) *
							sample->range_pages / sample_size(sample));
}

static Estimate
estimate_rows(const HeapSurvey *rows)
{
	return (Estimate) {
		rows->rows.y_total,
		sample_margin(rows, rows->rows.y_total, rows->rows.yy_variance, Max(rows->most_bytes_per_page, BLCKSZ)),
	};
}

/*
 * What a live byte of the TOAST table becomes: less where columns were
 * dropped, and a little more for the ends of pages.  The rows' pointers tell,
 * or without any the TOAST table's own order.
 */
static double
toast_yield(const HeapSurvey *rows, const HeapSurvey *toast)
{
	const Ratio *ratio = rows->chunks.x_total > 0 ? &rows->chunks : &toast->rows;

	return ratio->x_total > 0 ? Min(leafwatch_ratio_value(ratio), 1 / (1 - MOST_UNFILLED_SHARE)) : 1;
}

/*
 * The pointers of all rows give the new TOAST table exactly.  Those of a
 * sample do not, since a few rows can own most of it.  Its own pages then give
 * its live bytes, and the pointers only their yield.  The fewer the pointers,
 * and the worse they account for those bytes, the less that yield is trusted.
 */
static Estimate
estimate_toast(const HeapSurvey *rows, const HeapSurvey *toast)
{
	const Ratio *chunks = &rows->chunks;
	double		live_bytes = toast->rows.x_total;
	double		yield = toast_yield(rows, toast);
	double		doubted_share = rows->has_dropped_column ? Max(yield, 1 - yield) : MOST_UNFILLED_SHARE;
	double		doubted_bytes = hypot(live_bytes - chunks->x_total,
									  leafwatch_margin(0, live_bytes / Max(rows->pointing_pages, 1)));
	double		yield_variance = chunks->yy_variance - 2 * yield * chunks->xy_variance +
		yield * yield * chunks->xx_variance;

	if (rows->sample.stretches == 0)
		return (Estimate) {chunks->y_total, 0};
	return (Estimate) {
		chunks->y_total + yield * (live_bytes - chunks->x_total),
		doubted_share * Min(doubted_bytes, live_bytes) +
			hypot(leafwatch_margin(yield_variance, 0), yield * sample_margin(toast, live_bytes, toast->rows.xx_variance, BLCKSZ)),
	};
}

static double
dropped_column_bytes(const HeapSurvey *rows, const HeapSurvey *toast)
{
	bool		is_scaled = rows->sample.stretches > 0 && rows->chunks.x_total > 0;

	return rows->dropped_inline_bytes +
		rows->dropped_external_bytes * (is_scaled ? toast->rows.x_total / rows->chunks.x_total : 1);
}

/* Takes off the rounding errors of a sum first, which would otherwise cost a page. */
static double
whole_pages(double bytes)
{
	return BLCKSZ * ceil(round(bytes) / BLCKSZ);
}

typedef struct TableSurvey
{
	bool		is_piece;		/* a range of the table's own file, without the TOAST table's pages */
	BlockNumber toast_pages;
	HeapSurvey	rows;
	HeapSurvey	toast;
} TableSurvey;

static void
add_space_columns(Row *row, const TableSurvey *survey, BlockNumber table_pages)
{
	const HeapSurvey *rows = &survey->rows;
	const HeapSurvey *toast = &survey->toast;
	Estimate	own = estimate_rows(rows);
	Estimate	toasted = estimate_toast(rows, toast);

	if (!survey->is_piece)
	{
		own.bytes = whole_pages(own.bytes);
		toasted.bytes = whole_pages(toasted.bytes);
	}
	leafwatch_row_add_count(row, "table_size", ((double) table_pages + survey->toast_pages) * BLCKSZ);
	leafwatch_row_add_count(row, "rebuilt_bytes", round(own.bytes) + round(toasted.bytes));
	leafwatch_row_add_count(row, "rebuilt_margin_bytes", hypot(own.margin_bytes, toasted.margin_bytes));
	leafwatch_row_add_count(row, "live_rows", rows->live_rows);
	leafwatch_row_add_count(row, "dead_tuple_bytes", rows->dead_tuple_bytes + toast->dead_tuple_bytes);
	leafwatch_row_add_count(row, "dropped_column_bytes", dropped_column_bytes(rows, toast));
	leafwatch_row_add_count(row, "empty_tail_bytes", ((double) rows->empty_tail_pages + toast->empty_tail_pages) * BLCKSZ);
	leafwatch_row_add_count(row, "toast_size", (double) survey->toast_pages * BLCKSZ);
	leafwatch_row_add_count(row, "toast_rebuilt_bytes", toasted.bytes);
	leafwatch_row_add_count(row, "toast_empty_tail_bytes", (double) toast->empty_tail_pages * BLCKSZ);
	leafwatch_row_add(row, "tail_sampled", BoolGetDatum(rows->tail_sampled || toast->tail_sampled), true);
	leafwatch_row_add_count(row, "visited_tail_pages", rows->visited_tail_pages + toast->visited_tail_pages);
}

static void
survey_toast(TableSurvey *survey, Oid toast_oid, ScanRequest *request)
{
	Relation	toast = relation_open(toast_oid, AccessShareLock);

	survey->toast_pages = RelationGetNumberOfBlocks(toast);
	if (!survey->is_piece && survey->toast_pages > 0)
	{
		Sample		sample = leafwatch_plan_sample(0, survey->toast_pages, request->sample_pages);

		survey->toast = leafwatch_survey_heap(toast, sample, random_fork(&request->random), request->streaming);
		request->other_sample = sample;
	}
	leafwatch_close(toast);
}

PG_FUNCTION_INFO_V1(leafwatch_table);

Datum
leafwatch_table(PG_FUNCTION_ARGS)
{
	TableSurvey survey = {0};
	ScanRequest request;
	Relation	table;
	Row			row;

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	request = leafwatch_read_request(fcinfo);
	survey.is_piece = !PG_ARGISNULL(3) || !PG_ARGISNULL(4);
	if (survey.is_piece && request.sample_pages > 0)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a range of a table cannot be sampled"),
				errhint("Leave out sample_pages, or first_block and block_count."));

	table = open_table(request.relation_oid);
	leafwatch_plan_request(&request, table, false);
	survey.rows = leafwatch_survey_heap(table, request.sample, random_fork(&request.random), request.streaming);
	if (OidIsValid(table->rd_rel->reltoastrelid))
		survey_toast(&survey, table->rd_rel->reltoastrelid, &request);

	row = leafwatch_row_begin(fcinfo);
	add_space_columns(&row, &survey, request.file_pages);
	leafwatch_add_request_columns(&row, &request, table, survey.rows.read_path);
	leafwatch_close(table);
	return leafwatch_row_end(&row);
}
