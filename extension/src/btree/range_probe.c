/*
 * range_probe.c
 *		leafwatch_range_probe: checks its arguments, and turns a stretch into its result row.
 */
#include "postgres.h"

#include "catalog/pg_am.h"

#include "btree/stretch.h"
#include "index.h"
#include "request.h"

#define DEFAULT_ENTRIES 1000

/* Counting distinct table pages takes memory for each. */
#define MAX_VISITING_ENTRIES 1000000

/* By default a walk may pass this many more leaves than it takes entries. */
#define SPARE_LEAVES 1000

static bool
true_unless_refused(FunctionCallInfo fcinfo, int position)
{
	return PG_ARGISNULL(position) || PG_GETARG_BOOL(position);
}

static StretchRequest
read_arguments(FunctionCallInfo fcinfo, bool visit_table)
{
	StretchRequest request = {
		.start_fraction = PG_ARGISNULL(1) ? 0.5 : PG_GETARG_FLOAT8(1),
		.max_entries = leafwatch_int_argument(fcinfo, 2, "max_entries", 1, PG_INT32_MAX, DEFAULT_ENTRIES),
		.streaming = true_unless_refused(fcinfo, 3),
		.predict = true_unless_refused(fcinfo, 5),
	};

	request.max_leaves = leafwatch_int_argument(fcinfo, 6, "max_leaves", 1, PG_INT32_MAX,
												Min((int64) request.max_entries + SPARE_LEAVES, PG_INT32_MAX));

	/* Written so that NaN fails. */
	if (!(request.start_fraction >= 0 && request.start_fraction <= 1))
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("start_fraction must be between 0 and 1"),
				errhint("0 is the first entry in the index's order, and 1 is the last."));
	if (visit_table && request.max_entries > MAX_VISITING_ENTRIES)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_entries must be at most %d when the table is visited", MAX_VISITING_ENTRIES),
				errhint("Lower it, or pass visit_table => false."));
	return request;
}

static Datum
build_row(FunctionCallInfo fcinfo, const Stretch *stretch, bool predicted, const Meter *meter)
{
	Row			row = leafwatch_row_begin(fcinfo);

	leafwatch_row_add_count(&row, "entries", stretch->entries);
	leafwatch_row_add(&row, "live_entries", Int64GetDatum(stretch->live_entries), stretch->visited_table);
	leafwatch_row_add_count(&row, "leaf_pages", stretch->leaf_pages);
	leafwatch_row_add_count(&row, "leaf_jumps", stretch->leaf_jumps);
	leafwatch_row_add(&row, "covered_leaf_pages", Float8GetDatum(stretch->covered_leaf_pages), true);
	leafwatch_row_add(&row, "rebuilt_leaf_pages", Float8GetDatum(stretch->rebuilt_leaf_pages), predicted);
	leafwatch_row_add(&row, "rebuilt_leaf_jumps", Float8GetDatum(stretch->rebuilt_leaf_jumps), predicted);
	leafwatch_row_add(&row, "table_visits", Int64GetDatum(stretch->table_visits), stretch->visited_table);
	leafwatch_row_add(&row, "table_pages", Int64GetDatum(stretch->table_pages), stretch->visited_table);
	leafwatch_row_add(&row, "reached_end", BoolGetDatum(stretch->reached_end), true);
	leafwatch_add_cost_columns(&row, meter, stretch->read_path);
	return leafwatch_row_end(&row);
}

PG_FUNCTION_INFO_V1(leafwatch_range_probe);

Datum
leafwatch_range_probe(PG_FUNCTION_ARGS)
{
	bool		visit_table = true_unless_refused(fcinfo, 4);
	StretchRequest request;
	Meter		meter;
	Relation	index;
	Stretch		stretch;

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	request = read_arguments(fcinfo, visit_table);
	meter = leafwatch_start_meter();

	index = visit_table ?
		leafwatch_open_index_and_table(PG_GETARG_OID(0), BTREE_AM_OID, &request.table) :
		leafwatch_open_index(PG_GETARG_OID(0), BTREE_AM_OID);
	stretch = leafwatch_walk_stretch(index, &request);
	leafwatch_close(index);
	if (request.table != NULL)
		leafwatch_close(request.table);
	return build_row(fcinfo, &stretch, request.predict, &meter);
}
