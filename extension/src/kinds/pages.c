/*
 * pages.c
 *		leafwatch_pages: page counts and free space for other kinds than B-tree.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "lib/stringinfo.h"
#include "utils/fmgrprotos.h"
#include "utils/rel.h"

#include "kinds/kind.h"
#include "request.h"

static const IndexKind *const kinds[] = {
	&leafwatch_brin_kind, &leafwatch_gin_kind, &leafwatch_gist_kind,
	&leafwatch_hash_kind, &leafwatch_spgist_kind,
};

/* Estimates for the whole range. */
typedef struct PageTotals
{
	double		counts[MAX_COUNTS];
	Ratio		free_bytes;		/* over capacity */
	const char *read_path;
} PageTotals;

static const IndexKind *
kind_of(Relation index)
{
	for (int at = 0; at < lengthof(kinds); at++)
	{
		if (kinds[at]->access_method == index->rd_rel->relam)
			return kinds[at];
	}
	ereport(ERROR,
			errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("leafwatch_pages does not read %s indexes, such as \"%s\"",
				   get_am_name(index->rd_rel->relam), RelationGetRelationName(index)),
			index->rd_rel->relam == BTREE_AM_OID ?
			errhint("Use leafwatch_btree.") : errhint("It reads BRIN, GIN, GiST, hash and SP-GiST."));
}

static PageTotals
total_pages(Relation index, const IndexKind *kind, const ScanRequest *request)
{
	PageScanner *scanner = leafwatch_scan_begin(index, leafwatch_sample_blocks(&request->sample, request->random),
												request->streaming);
	PageTotals	totals = {.read_path = leafwatch_scan_path(scanner)};
	ScannedPage scanned;

	if (kind->read_metapage != NULL && request->first == 0)
	{
		int64		counts[MAX_COUNTS] = {0};

		scanned = leafwatch_scan_block(scanner, 0);
		kind->read_metapage(index, &scanned, counts);
		for (int at = 0; at < MAX_COUNTS; at++)
			totals.counts[at] = counts[at];
	}

	for (BlockNumber ordinal = 0; leafwatch_scan_next(scanner, &scanned); ordinal++)
	{
		Draw		draw = leafwatch_draw(&request->sample, ordinal);
		PageFacts	facts = {0};

		kind->read_page(index, &scanned, &facts);
		for (int at = 0; at < MAX_COUNTS; at++)
			totals.counts[at] += draw.weight * facts.counts[at];
		ratio_add(&totals.free_bytes, &draw, facts.free_bytes, facts.capacity_bytes);
	}
	leafwatch_scan_end(scanner);
	return totals;
}

static Datum
counts_as_jsonb(const IndexKind *kind, const PageTotals *totals)
{
	StringInfoData json;

	initStringInfo(&json);
	for (int at = 0; at < MAX_COUNTS && kind->count_names[at] != NULL; at++)
		appendStringInfo(&json, "%c\"%s\": %.0f", at == 0 ? '{' : ',', kind->count_names[at], totals->counts[at]);
	appendStringInfoChar(&json, '}');
	return DirectFunctionCall1(jsonb_in, CStringGetDatum(json.data));
}

PG_FUNCTION_INFO_V1(leafwatch_pages);

Datum
leafwatch_pages(PG_FUNCTION_ARGS)
{
	ScanRequest request;
	Relation	index;
	const IndexKind *kind;
	PageTotals	totals;
	Row			row;

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	request = leafwatch_read_request(fcinfo);
	index = leafwatch_open_index(request.relation_oid, InvalidOid);
	kind = kind_of(index);
	leafwatch_plan_request(&request, index, kind->read_metapage != NULL);
	totals = total_pages(index, kind, &request);

	row = leafwatch_row_begin(fcinfo);
	leafwatch_row_add_text(&row, "access_method", get_am_name(kind->access_method));
	leafwatch_row_add_count(&row, "index_size", (double) request.file_pages * BLCKSZ);
	leafwatch_row_add(&row, "counts", counts_as_jsonb(kind, &totals), true);
	leafwatch_row_add_decimal(&row, "free_percent", 100 * leafwatch_ratio_value(&totals.free_bytes));
	leafwatch_row_add_margin(&row, "free_margin", leafwatch_ratio_margin(&totals.free_bytes, &request.sample, BLCKSZ));
	leafwatch_row_add_count(&row, "free_bytes", totals.free_bytes.y_total);
	leafwatch_row_add_count(&row, "capacity_bytes", totals.free_bytes.x_total);
	leafwatch_add_request_columns(&row, &request, index, totals.read_path);
	leafwatch_close(index);
	return leafwatch_row_end(&row);
}
