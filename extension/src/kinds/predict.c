/*
 * predict.c
 *		leafwatch_predict: the size after a rebuild, for other kinds than B-tree.
 *
 * Such a size is not the sum of the sizes of block ranges: a hash index, for
 * one, grows in steps.  So each call hands its totals on to the next, and the
 * prediction is made from all of them.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/float.h"
#include "utils/rel.h"

#include "compat.h"
#include "kinds/pages.h"

/* No total of a real index comes near it. */
#define LARGEST_CARRIED 1e30

/* Only doubles, which add up over ranges, until the last two. */
typedef struct Carried
{
	IndexTotals all;
	IndexTotals live;
	double		rows;
	double		dead_rows;
	double		free_pages;
	double		live_bytes_variance;
	double		unseen_pages_variance;
	double		unjudged_ranges;
	double		broken_links;	/* ranges that did not follow on from the one before */

	double		end_block;
	double		file_node;
} Carried;

#define DOUBLES_IN(bytes) ((int) ((bytes) / sizeof(double)))

static Carried
earlier_argument(FunctionCallInfo fcinfo, int position)
{
	Carried		earlier = {0};
	ArrayType  *array;
	bool		is_valid;

	if (PG_ARGISNULL(position))
		return earlier;
	array = PG_GETARG_ARRAYTYPE_P(position);
	is_valid = ARR_NDIM(array) == 1 && !ARR_HASNULL(array) && ARR_DIMS(array)[0] == DOUBLES_IN(sizeof(Carried));
	for (int at = 0; is_valid && at < DOUBLES_IN(sizeof(Carried)); at++)
	{
		double		value = ((double *) ARR_DATA_PTR(array))[at];

		is_valid = value >= 0 && value <= LARGEST_CARRIED;
	}
	if (!is_valid)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("earlier must be the \"carried\" column of the call before"),
				errhint("Leave it out for the range that starts at block 0."));
	memcpy(&earlier, ARR_DATA_PTR(array), sizeof(Carried));
	return earlier;
}

static Datum
carried_as_array(const Carried *carried)
{
	Datum		values[DOUBLES_IN(sizeof(Carried))];

	for (int at = 0; at < lengthof(values); at++)
		values[at] = Float8GetDatum(((const double *) carried)[at]);
	return PointerGetDatum(construct_array(values, lengthof(values), FLOAT8OID, sizeof(float8),
										   FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

static Carried
carry_on(const Carried *earlier, const PageSurvey *survey, const EntryTotals *entries, const ScanRequest *request)
{
	const Sample *sample = &request->sample;
	Oid			file_node = RELATION_FILE_NODE(survey->index);
	double		page_weight = (double) sample->range_pages / Max(sample_size(sample), 1);
	Carried		carried = {
		.all = survey->totals,
		.live = survey->totals,
		.rows = entries->rows,
		.dead_rows = entries->dead_rows,
		.free_pages = survey->free_pages,
		.live_bytes_variance = entries->live_bytes_variance,
		/* A sample can miss a few full pages altogether. */
		.unseen_pages_variance = sample_unread(sample) * pow(2 * page_weight, 2),
		.unjudged_ranges = !entries->judged,
		.broken_links = earlier->end_block != request->first || (request->first > 0 && earlier->file_node != file_node),
		.end_block = request->end,
		.file_node = file_node,
	};

	memcpy(carried.all.groups, entries->all, sizeof(entries->all));
	memcpy(carried.live.groups, entries->live, sizeof(entries->live));
	for (int at = 0; at < DOUBLES_IN(offsetof(Carried, end_block)); at++)
		((double *) &carried)[at] += ((const double *) earlier)[at];
	return carried;
}

static Prediction
predict_scaled(const PageSurvey *survey, IndexTotals totals, double factor)
{
	for (int at = 0; at < DOUBLES_IN(sizeof(IndexTotals)); at++)
		((double *) &totals)[at] *= factor;
	return survey->kind->predict(survey->index, survey->state, &totals);
}

/* How far the prediction moves with the live bytes at either end of their margin. */
static double
sampling_margin_pages(const PageSurvey *survey, const Carried *carried, double pages)
{
	double		live_bytes = 0;
	double		margin_bytes = leafwatch_margin(carried->live_bytes_variance, 0);
	double		moved = margin_bytes / BLCKSZ;

	for (int group = 0; group < MAX_GROUPS; group++)
		live_bytes += carried->live.groups[group].bytes;
	if (margin_bytes > 0 && margin_bytes < live_bytes)
	{
		double		more = predict_scaled(survey, carried->live, 1 + margin_bytes / live_bytes).pages;
		double		fewer = predict_scaled(survey, carried->live, 1 - margin_bytes / live_bytes).pages;

		moved = Max(fabs(more - pages), fabs(pages - fewer));
	}
	return hypot(moved, leafwatch_margin(carried->unseen_pages_variance, 0));
}

/* In pages.  The causes add up to the size less the prediction. */
typedef struct Outcome
{
	double		rebuilt;
	double		margin;
	double		dead;
	double		sparse;
	double		free;
} Outcome;

static Outcome
predict_outcome(const PageSurvey *survey, const Carried *carried)
{
	double		unknown = get_float8_nan();
	Prediction	live = {unknown};
	Outcome		outcome = {0};
	double		bloat;

	if (survey->kind->predict != NULL && carried->broken_links == 0)
		live = predict_scaled(survey, carried->live, 1);
	if (!(live.pages <= MaxBlockNumber))
		return (Outcome) {unknown, unknown, unknown, unknown, unknown};

	outcome.rebuilt = ceil(live.pages);
	outcome.margin = ceil(hypot(live.margin_pages, sampling_margin_pages(survey, carried, live.pages)));

	/* A build of all the entries may be larger than the index is, and that part is no bloat. */
	if (carried->dead_rows > 0 && carried->unjudged_ranges == 0)
		outcome.dead = fmax(0, fmin(ceil(predict_scaled(survey, carried->all, 1).pages), carried->end_block) - outcome.rebuilt);

	/* A build can leave unused pages too, and those are no bloat. */
	bloat = carried->end_block - outcome.rebuilt - outcome.dead;
	outcome.free = Min(rint(carried->free_pages), Max(0, bloat));
	outcome.sparse = bloat - outcome.free;
	if (carried->unjudged_ranges > 0)
		outcome.dead = unknown;
	return outcome;
}

static void
add_prediction_columns(Row *row, const PageSurvey *survey, const Carried *carried)
{
	Outcome		outcome = predict_outcome(survey, carried);

	leafwatch_row_add_count(row, "rebuilt_bytes", BLCKSZ * outcome.rebuilt);
	leafwatch_row_add_count(row, "rebuilt_margin_bytes", BLCKSZ * outcome.margin);
	leafwatch_row_add_count(row, "dead_row_bytes", BLCKSZ * outcome.dead);
	leafwatch_row_add_count(row, "sparse_page_bytes", BLCKSZ * outcome.sparse);
	leafwatch_row_add_count(row, "free_page_bytes", BLCKSZ * outcome.free);
	leafwatch_row_add_count(row, "entries", isnan(outcome.rebuilt) ? outcome.rebuilt : carried->rows);
	leafwatch_row_add_count(row, "dead_entries", isnan(outcome.dead) ? outcome.dead : carried->dead_rows);
	leafwatch_row_add(row, "carried", carried_as_array(carried), true);
}

static EntryTotals
survey_entries(PageSurvey *survey, ScanRequest *request, TableReader *reader, int table_pages)
{
	bool		may_judge = table_pages > 0 && leafwatch_can_judge(survey->table);
	bool		all_alive = may_judge && leafwatch_is_all_visible(survey->table);
	EntryTotals entries;

	survey->entries = leafwatch_entries_begin(survey->kind, request, may_judge && !all_alive ? table_pages : 0);
	leafwatch_survey_pages(survey, request);
	entries = leafwatch_judge_entries(survey->entries, reader);
	entries.judged |= all_alive;
	leafwatch_table_end(reader);
	return entries;
}

PG_FUNCTION_INFO_V1(leafwatch_predict);

Datum
leafwatch_predict(PG_FUNCTION_ARGS)
{
	ScanRequest request;
	int			table_pages;
	Carried		carried;
	PageSurvey	survey = {0};
	TableReader reader;
	EntryTotals entries;
	Row			row;

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	request = leafwatch_read_request(fcinfo);
	table_pages = leafwatch_table_pages_argument(fcinfo, &request);
	carried = earlier_argument(fcinfo, REQUEST_ARGUMENTS + 1);

	survey.index = leafwatch_open_index_and_table(request.relation_oid, InvalidOid, &survey.table);
	survey.kind = leafwatch_kind_of(survey.index, "leafwatch_predict");
	leafwatch_plan_request(&request, survey.index, survey.kind->read_metapage != NULL);
	reader = (TableReader) {.table = survey.table,.streaming = request.streaming};
	entries = survey_entries(&survey, &request, &reader, table_pages);
	carried = carry_on(&carried, &survey, &entries, &request);

	row = leafwatch_row_begin(fcinfo);
	leafwatch_add_page_columns(&row, &survey, &request);
	add_prediction_columns(&row, &survey, &carried);
	leafwatch_row_add_count(&row, "linked_pages", entries.linked_pages);
	leafwatch_row_add_count(&row, "visited_table_pages", reader.pages_visited);
	leafwatch_add_request_columns(&row, &request, survey.index, survey.read_path);
	leafwatch_close(survey.index);
	leafwatch_close(survey.table);
	return leafwatch_row_end(&row);
}
