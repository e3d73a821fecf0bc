/*
 * report.c
 *		leafwatch_btree: turns a survey into its result row.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_am.h"
#include "utils/float.h"

#include "btree/survey.h"

#define DEFAULT_EDGE_PAGES 1000

static double
only_if(bool known, double value)
{
	return known ? value : get_float8_nan();
}

static void
add_pgstatindex_columns(Row *row, const Survey *survey, const ScanRequest *request)
{
	double		internal = rint(survey->pages[PAGE_INTERNAL] + survey->pages[PAGE_ZEROED]);
	double		half_dead = rint(survey->pages[PAGE_HALF_DEAD]);
	double		deleted = rint(survey->pages[PAGE_DELETED]);

	/* Leaves take up the rounding, so that the counts add up to the range. */
	double		leaves = Max(0, request->sample.range_pages - internal - half_dead - deleted);

	leafwatch_row_add(row, "version", Int32GetDatum(survey->meta.btm_version), true);
	leafwatch_row_add(row, "tree_level", Int32GetDatum(survey->meta.btm_level), true);
	leafwatch_row_add_count(row, "index_size", (double) request->file_pages * BLCKSZ);
	leafwatch_row_add_count(row, "root_block_no", survey->meta.btm_root);
	leafwatch_row_add_count(row, "internal_pages", internal);
	leafwatch_row_add_count(row, "leaf_pages", leaves);
	leafwatch_row_add_count(row, "empty_pages", half_dead);
	leafwatch_row_add_count(row, "deleted_pages", deleted);
	leafwatch_row_add_decimal(row, "avg_leaf_density", 100.0 - leafwatch_ratio_value(&survey->free_bytes) * 100.0);
	leafwatch_row_add_decimal(row, "leaf_fragmentation", leafwatch_ratio_value(&survey->backward_links) * 100.0);
}

static double
rebuilt_bytes(const Survey *survey, const ScanRequest *request, double tuple_bytes)
{
	bool		has_metapage = request->first == 0 && request->end > 0;

	if (has_metapage && request->end == request->file_pages)
		return BLCKSZ * leafwatch_whole_pages_for(&survey->replay, tuple_bytes);
	return rint(BLCKSZ * (has_metapage + leafwatch_pages_for(&survey->replay, tuple_bytes)));
}

static double
rebuilt_margin_bytes(const Survey *survey, const Sample *sample)
{
	double		live_share = 1 - survey->dead.of_bytes;
	double		variance = live_share * live_share * survey->rebuilt_tuple_bytes.yy_variance +
		survey->dead.added_variance;
	double		mean_bytes = live_share * survey->rebuilt_tuple_bytes.y_total / Max(sample->range_pages, 1);
	double		unseen_page = sqrt(sample_unread(sample)) * Max(mean_bytes, LEAF_CAPACITY_BYTES - mean_bytes) *
		sample->range_pages / Max(sample_size(sample), 1);
	double		margin = leafwatch_margin(variance, Max(unseen_page, survey->dead.unseen_step));

	/* One page more, since the prediction moves in whole pages. */
	return margin > 0 ? BLCKSZ * (ceil(leafwatch_pages_for(&survey->replay, margin)) + 1) : 0;
}

static void
add_rebuild_columns(Row *row, const Survey *survey, const ScanRequest *request)
{
	double		all_alive = survey->rebuilt_tuple_bytes.y_total;
	double		rebuilt = rebuilt_bytes(survey, request, all_alive * (1 - survey->dead.of_bytes));
	double		dead = survey->judged_rows ?
		Max(0, rebuilt_bytes(survey, request, all_alive + survey->killed_bytes) - rebuilt) : 0;
	double		free = BLCKSZ * rint(survey->pages[PAGE_DELETED] + survey->pages[PAGE_HALF_DEAD] +
									 survey->pages[PAGE_ZEROED]);
	double		unmerged = BLCKSZ * leafwatch_pages_for(&survey->replay, Max(0, survey->tuple_bytes - all_alive));
	double		entries = survey->entries + survey->killed_entries;
	double		dead_entries = survey->entries * survey->dead.of_entries + survey->killed_entries;

	leafwatch_row_add_count(row, "rebuilt_bytes", rebuilt);
	leafwatch_row_add_count(row, "rebuilt_margin_bytes", rebuilt_margin_bytes(survey, &request->sample));
	leafwatch_row_add_count(row, "dead_row_bytes", only_if(survey->judged_rows, dead));
	leafwatch_row_add_count(row, "sparse_leaf_bytes",
							(double) (request->end - request->first) * BLCKSZ - rebuilt - dead - free);
	leafwatch_row_add_count(row, "free_page_bytes", free);
	leafwatch_row_add_count(row, "unmerged_bytes", unmerged);
	leafwatch_row_add_count(row, "entries", entries);
	leafwatch_row_add_count(row, "dead_entries", only_if(survey->judged_rows, dead_entries));
}

static void
add_chain_columns(Row *row, const Survey *survey)
{
	double		links = survey->sequential_links + survey->forward_jumps + survey->backward_links.y_total;

	leafwatch_row_add_decimal(row, "leaf_sequentiality", only_if(links > 0, 100 * survey->sequential_links / links));
	leafwatch_row_add_count(row, "sequential_links", survey->sequential_links);
	leafwatch_row_add_count(row, "forward_jumps", survey->forward_jumps);
	leafwatch_row_add_count(row, "backward_jumps", survey->backward_links.y_total);
	leafwatch_row_add_count(row, "leaf_free_bytes", survey->free_bytes.y_total);
	leafwatch_row_add_count(row, "zeroed_pages", survey->pages[PAGE_ZEROED]);
}

static Datum
build_row(FunctionCallInfo fcinfo, Relation index, const Survey *survey, const ScanRequest *request)
{
	Row			row = leafwatch_row_begin(fcinfo);
	bool		walked = survey->walked_edges;

	add_pgstatindex_columns(&row, survey, request);
	leafwatch_row_add_margin(&row, "density_margin",
							 leafwatch_ratio_margin(&survey->free_bytes, &request->sample, LEAF_CAPACITY_BYTES));
	leafwatch_row_add_margin(&row, "fragmentation_margin",
							 leafwatch_ratio_margin(&survey->backward_links, &request->sample, 1));
	add_rebuild_columns(&row, survey, request);
	add_chain_columns(&row, survey);
	leafwatch_row_add_count(&row, "left_dead_leaves", only_if(walked, survey->left_edge.leaves));
	leafwatch_row_add_count(&row, "right_dead_leaves", only_if(walked, survey->right_edge.leaves));
	leafwatch_row_add(&row, "left_walk_cut_short", BoolGetDatum(survey->left_edge.cut_short), walked);
	leafwatch_row_add(&row, "right_walk_cut_short", BoolGetDatum(survey->right_edge.cut_short), walked);
	leafwatch_add_layout_columns(&row, survey->layout);
	leafwatch_row_add_count(&row, "visited_table_pages", survey->table_pages_visited);
	leafwatch_add_request_columns(&row, request, index, survey->read_path);
	return leafwatch_row_end(&row);
}

PG_FUNCTION_INFO_V1(leafwatch_btree);

Datum
leafwatch_btree(PG_FUNCTION_ARGS)
{
	ScanRequest request;
	TableBudget budget = {0};
	Relation	index;
	Survey		survey;
	Datum		result;

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	request = leafwatch_read_request(fcinfo);
	budget.probe_pages = leafwatch_table_pages_argument(fcinfo, &request);
	budget.edge_pages = leafwatch_int_argument(fcinfo, REQUEST_ARGUMENTS + 1, "edge_pages", 0, MAX_BUDGET_PAGES,
											   DEFAULT_EDGE_PAGES);

	index = budget.probe_pages > 0 ?
		leafwatch_open_index_and_table(request.relation_oid, BTREE_AM_OID, &budget.table) :
		leafwatch_open_index(request.relation_oid, BTREE_AM_OID);
	leafwatch_plan_request(&request, index, true);
	leafwatch_survey(&survey, index, &request, &budget);
	result = build_row(fcinfo, index, &survey, &request);

	leafwatch_close(index);
	if (budget.table != NULL)
		leafwatch_close(budget.table);
	return result;
}
