/*
 * pages.c
 *		leafwatch_pages: page counts and free space for other kinds than B-tree.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "lib/stringinfo.h"
#include "utils/fmgrprotos.h"
#include "utils/rel.h"

#include "kinds/pages.h"

static const IndexKind *const kinds[] = {
	&leafwatch_brin_kind, &leafwatch_gin_kind, &leafwatch_gist_kind,
	&leafwatch_hash_kind, &leafwatch_hnsw_kind, &leafwatch_ivfflat_kind, &leafwatch_spgist_kind,
};

/* Anyone can give an access method a name, so its extension must match too. */
static bool
is_of_kind(Oid access_method, const IndexKind *kind)
{
	Oid			extension;

	if (OidIsValid(kind->access_method))
		return kind->access_method == access_method;
	extension = get_extension_oid(kind->extension, true);
	return OidIsValid(extension) && get_am_oid(kind->name, true) == access_method &&
		getExtensionOfObject(AccessMethodRelationId, access_method) == extension;
}

const IndexKind *
leafwatch_kind_of(Relation index, const char *function)
{
	for (int at = 0; at < lengthof(kinds); at++)
	{
		if (is_of_kind(index->rd_rel->relam, kinds[at]))
			return kinds[at];
	}
	ereport(ERROR,
			errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("%s does not read %s indexes, such as \"%s\"",
				   function, get_am_name(index->rd_rel->relam), RelationGetRelationName(index)),
			index->rd_rel->relam == BTREE_AM_OID ? errhint("Use leafwatch_btree.") :
			errhint("It reads BRIN, GIN, GiST, hash and SP-GiST, and pgvector's HNSW and IVFFlat."));
}

void *
leafwatch_item_at(Relation index, const ScannedPage *scanned, OffsetNumber offset, Size least_bytes)
{
	PageHeader	header = (PageHeader) scanned->page;
	ItemId		item;

	if (offset < FirstOffsetNumber || offset > PageGetMaxOffsetNumber(scanned->page) || header->pd_lower > BLCKSZ)
		leafwatch_report_damage(index, scanned->block, "It refers to a line pointer that it does not have.");
	item = PageGetItemId(scanned->page, offset);
	if (ItemIdGetOffset(item) < header->pd_lower || ItemIdGetOffset(item) != MAXALIGN(ItemIdGetOffset(item)) ||
		ItemIdGetLength(item) < Max(least_bytes, 1) ||
		ItemIdGetOffset(item) + ItemIdGetLength(item) > Min(header->pd_special, BLCKSZ))
		leafwatch_report_damage(index, scanned->block, "A line pointer does not point at an entry.");
	return (char *) scanned->page + ItemIdGetOffset(item);
}

static void
read_first_block(PageSurvey *survey, PageScanner *scanner, bool is_in_range)
{
	const IndexKind *kind = survey->kind;
	int64		counts[MAX_COUNTS] = {0};
	ScannedPage first = {0, palloc(BLCKSZ)};

	memcpy(first.page, leafwatch_scan_block(scanner, 0).page, BLCKSZ);
	leafwatch_scan_release(scanner);
	if (kind->read_metapage != NULL)
		kind->read_metapage(survey->index, &first, counts);
	for (int at = 0; at < MAX_COUNTS && is_in_range; at++)
		survey->totals.counts[at] = counts[at];
	if (kind->begin != NULL)
		survey->state = kind->begin(survey->index, survey->table, &first);
}

static void
add_facts(PageSurvey *survey, const Draw *draw, const PageFacts *facts)
{
	for (int at = 0; at < MAX_COUNTS; at++)
		survey->totals.counts[at] += draw->weight * facts->counts[at];
	for (int at = 0; at < MAX_SUMS; at++)
		survey->totals.sums[at] += draw->weight * facts->sums[at];
	survey->free_pages += draw->weight * facts->is_free;
	ratio_add(&survey->free_bytes, draw, facts->free_bytes, facts->capacity_bytes);
}

void
leafwatch_survey_pages(PageSurvey *survey, const ScanRequest *request)
{
	const IndexKind *kind = survey->kind;
	PageScanner *scanner = leafwatch_scan_begin(survey->index, leafwatch_sample_blocks(&request->sample, request->random),
												request->streaming);
	ScannedPage scanned;

	survey->read_path = leafwatch_scan_path(scanner);
	if (kind->begin != NULL || (kind->read_metapage != NULL && request->first == 0))
		read_first_block(survey, scanner, request->first == 0);

	for (BlockNumber ordinal = 0; leafwatch_scan_next(scanner, &scanned); ordinal++)
	{
		Draw		draw = leafwatch_draw(&request->sample, ordinal);
		PageFacts	facts = {.state = survey->state,.entries = survey->entries};

		if (survey->entries != NULL)
			leafwatch_start_page(survey->entries, scanner, &draw);
		kind->read_page(survey->index, &scanned, &facts);
		add_facts(survey, &draw, &facts);
		if (survey->entries != NULL)
			leafwatch_end_page(survey->entries);
	}
	leafwatch_scan_end(scanner);
}

static Datum
counts_as_jsonb(const IndexKind *kind, const double *counts)
{
	StringInfoData json;

	initStringInfo(&json);
	for (int at = 0; at < MAX_COUNTS && kind->count_names[at] != NULL; at++)
		appendStringInfo(&json, "%c\"%s\": %.0f", at == 0 ? '{' : ',', kind->count_names[at], counts[at]);
	appendStringInfoChar(&json, '}');
	return DirectFunctionCall1(jsonb_in, CStringGetDatum(json.data));
}

void
leafwatch_add_page_columns(Row *row, const PageSurvey *survey, const ScanRequest *request)
{
	leafwatch_row_add_text(row, "access_method", get_am_name(survey->index->rd_rel->relam));
	leafwatch_row_add_count(row, "index_size", (double) request->file_pages * BLCKSZ);
	leafwatch_row_add(row, "counts", counts_as_jsonb(survey->kind, survey->totals.counts), true);
	leafwatch_row_add_decimal(row, "free_percent", 100 * leafwatch_ratio_value(&survey->free_bytes));
	leafwatch_row_add_margin(row, "free_margin", leafwatch_ratio_margin(&survey->free_bytes, &request->sample, BLCKSZ));
	leafwatch_row_add_count(row, "free_bytes", survey->free_bytes.y_total);
	leafwatch_row_add_count(row, "capacity_bytes", survey->free_bytes.x_total);
}

PG_FUNCTION_INFO_V1(leafwatch_pages);

Datum
leafwatch_pages(PG_FUNCTION_ARGS)
{
	ScanRequest request;
	PageSurvey	survey = {0};
	Row			row;

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	request = leafwatch_read_request(fcinfo);
	survey.index = leafwatch_open_index(request.relation_oid, InvalidOid);
	survey.kind = leafwatch_kind_of(survey.index, "leafwatch_pages");
	leafwatch_plan_request(&request, survey.index, survey.kind->read_metapage != NULL);
	leafwatch_survey_pages(&survey, &request);

	row = leafwatch_row_begin(fcinfo);
	leafwatch_add_page_columns(&row, &survey, &request);
	leafwatch_add_request_columns(&row, &request, survey.index, survey.read_path);
	leafwatch_close(survey.index);
	return leafwatch_row_end(&row);
}
