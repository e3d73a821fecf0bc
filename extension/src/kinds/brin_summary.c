/*
 * brin_summary.c
 *		Finds a range's summary through the range map, and takes it apart.
 */
#include "postgres.h"

#include "access/brin_page.h"
#include "access/genam.h"
#include "access/htup_details.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "compat.h"
#include "kinds/brin_ranges.h"
#include "kinds/kind.h"

/* The limits of the options pages_per_range and values_per_range. */
#define MOST_PAGES_PER_RANGE 131072
#define MOST_MULTI_VALUES 256

/* A summary can move between our reading of the map and of its page, but not so many times in a row. */
#define MOST_TRIES 20

/* A minmax-multi summary starts so.  The ends of its intervals follow, and then its single values, all unaligned. */
typedef struct MultiHeader
{
	int32		length_word;
	Oid			type;
	uint32		interval_count;
	uint32		single_count;
	uint32		capacity;
} MultiHeader;

static Page
read_index_page(RangeMap *map, BlockNumber block, ScannedPage *scanned)
{
	*scanned = leafwatch_scan_block(map->scanner, map->current_block = block);
	leafwatch_check_special(map->index, scanned, sizeof(BrinSpecialSpace));
	return scanned->page;
}

RangeMap
leafwatch_open_range_map(Relation index)
{
	RangeMap	map = {.index = index,.scanner = leafwatch_scan_begin(index, leafwatch_block_range(0, 0), false)};
	ScannedPage scanned;
	BrinMetaPageData meta = *(BrinMetaPageData *) PageGetContents(read_index_page(&map, BRIN_METAPAGE_BLKNO, &scanned));

	leafwatch_scan_release(map.scanner);
	map.known_pages = RelationGetNumberOfBlocks(index);
	if (meta.brinMagic != BRIN_META_MAGIC || meta.brinVersion != BRIN_CURRENT_VERSION ||
		meta.pagesPerRange < 1 || meta.pagesPerRange > MOST_PAGES_PER_RANGE)
		leafwatch_report_damage(index, BRIN_METAPAGE_BLKNO, "It is not a BRIN metapage.");
	if (meta.lastRevmapPage >= map.known_pages)
		leafwatch_report_damage(index, BRIN_METAPAGE_BLKNO, "Its range map ends past the file.");
	map.pages_per_range = meta.pagesPerRange;
	map.last_map_block = meta.lastRevmapPage;
	return map;
}

/* False if the range has no summary. */
static bool
look_up(RangeMap *map, BlockNumber range, BlockNumber map_block, ItemPointerData *place)
{
	ScannedPage scanned;
	Page		page;

	if (map_block > map->last_map_block)
		return false;
	page = read_index_page(map, map_block, &scanned);
	if (!BRIN_IS_REVMAP_PAGE(page))
		leafwatch_report_damage(map->index, map_block, "Its page type does not belong there.");
	*place = ((ItemPointer) PageGetContents(page))[range % REVMAP_PAGE_MAXITEMS];
	leafwatch_scan_release(map->scanner);
	return ItemPointerIsValid(place);
}

/* A copy of the tuple, or NULL if the range's is not in that place. */
static BrinTuple *
copy_tuple(RangeMap *map, BlockNumber range, ItemPointer place, Size *bytes)
{
	BlockNumber block = ItemPointerGetBlockNumberNoCheck(place);
	OffsetNumber offset = ItemPointerGetOffsetNumberNoCheck(place);
	BrinTuple  *copy = NULL;
	ScannedPage scanned;
	Page		page;

	if (block >= map->known_pages && block >= (map->known_pages = RelationGetNumberOfBlocks(map->index)))
		return NULL;
	page = read_index_page(map, block, &scanned);
	if (BRIN_IS_REGULAR_PAGE(page) && offset <= PageGetMaxOffsetNumber(page) && ItemIdIsUsed(PageGetItemId(page, offset)))
	{
		BrinTuple  *tuple = leafwatch_item_at(map->index, &scanned, offset, MAXALIGN(SizeOfBrinTuple));

		*bytes = ItemIdGetLength(PageGetItemId(page, offset));
		if (tuple->bt_blkno == range * map->pages_per_range)
			copy = memcpy(palloc(*bytes), tuple, *bytes);
	}
	leafwatch_scan_release(map->scanner);
	return copy;
}

static bool
read_end(const RangeColumn *column, const char **at, const char *end, char alignment, Datum *value)
{
	const char *start = leafwatch_next_value(at, end, column->type_bytes, alignment);

	return start != NULL && leafwatch_copy_value(column, start, *at, value);
}

static bool
parse_multi(const RangeColumn *column, const struct varlena *stored, Summary *summary)
{
	const MultiHeader *header = (const MultiHeader *) stored;
	const char *at;
	const char *end;

	if (stored == NULL || VARSIZE(stored) < sizeof(MultiHeader) ||
		header->interval_count > MOST_MULTI_VALUES || header->single_count > MOST_MULTI_VALUES)
		return false;
	at = (const char *) (header + 1);
	end = (const char *) stored + VARSIZE(stored);
	summary->interval_count = header->interval_count + header->single_count;
	summary->ends = palloc(2 * summary->interval_count * sizeof(Datum));
	for (int position = 0; position < 2 * summary->interval_count; position++)
	{
		if (position >= 2 * header->interval_count && position % 2 == 1)
			summary->ends[position] = summary->ends[position - 1];
		else if (!read_end(column, &at, end, TYPALIGN_CHAR, &summary->ends[position]))
			return false;
	}
	return true;
}

/* Unlike in a row's bitmap, a set bit means null. */
static bool
has_only_nulls(const BrinTuple *tuple, int key)
{
	return BrinTupleHasNulls(tuple) && (((const uint8 *) tuple + SizeOfBrinTuple)[key / 8] & (1 << key % 8)) != 0;
}

/* False if the tuple is damaged. */
static bool
parse_tuple(const RangeColumn *column, const BrinTuple *tuple, Size bytes, Summary *summary)
{
	BrinOpcInfo **keys = column->desc->bd_info;
	char		alignment = keys[column->key]->oi_typcache[0]->typalign;
	const char *at = (const char *) tuple + BrinTupleDataOffset(tuple);
	const char *end = (const char *) tuple + bytes;
	const char *start;

	if (BrinTupleDataOffset(tuple) > bytes ||
		BrinTupleDataOffset(tuple) < SizeOfBrinTuple + (BrinTupleHasNulls(tuple) ? BITMAPLEN(column->key + 1) : 0))
		return false;
	if (has_only_nulls(tuple, column->key))
		return true;
	for (int key = 0; key < column->key; key++)
	{
		for (int stored = 0; !has_only_nulls(tuple, key) && stored < keys[key]->oi_nstored; stored++)
		{
			TypeCacheEntry *type = keys[key]->oi_typcache[stored];

			if (leafwatch_next_value(&at, end, type->typlen, type->typalign) == NULL)
				return false;
		}
	}
	if (column->is_multi)
	{
		start = leafwatch_next_value(&at, end, -1, alignment);
		return start != NULL && parse_multi(column, leafwatch_plain_copy(start, at), summary);
	}
	*summary = (Summary) {1, palloc(2 * sizeof(Datum))};
	return read_end(column, &at, end, alignment, &summary->ends[0]) && read_end(column, &at, end, alignment, &summary->ends[1]);
}

/* Decompression raises errors of its own. */
static void
name_index_page(void *argument)
{
	RangeMap   *map = argument;

	errcontext("while reading block %u of index \"%s\"", map->current_block, RelationGetRelationName(map->index));
}

static void
parse_or_report(RangeMap *map, const RangeColumn *column, const BrinTuple *tuple, Size bytes, Summary *summary)
{
	ErrorContextCallback context = {.previous = error_context_stack,.callback = name_index_page,.arg = map};

	error_context_stack = &context;
	if (!parse_tuple(column, tuple, bytes, summary))
		leafwatch_report_damage(map->index, map->current_block, "A summary's values do not fit in it.");
	error_context_stack = context.previous;
}

RangeState
leafwatch_read_range(RangeMap *map, BlockNumber range, const RangeColumn *column, Summary *summary)
{
	BlockNumber map_block = BRIN_METAPAGE_BLKNO + 1 + range / REVMAP_PAGE_MAXITEMS;
	BrinTuple  *tuple = NULL;
	Size		bytes = 0;

	*summary = (Summary) {0};
	for (int tries = 0; tuple == NULL; tries++)
	{
		ItemPointerData place;

		if (tries == MOST_TRIES)
			leafwatch_report_damage(map->index, map_block, "The range map does not lead to a range's summary.");
		if (!look_up(map, range, map_block, &place))
			return RANGE_UNSUMMARIZED;
		tuple = copy_tuple(map, range, &place, &bytes);
	}
	if (BrinTupleIsPlaceholder(tuple))
		return RANGE_PLACEHOLDER;
	if (column != NULL)
		parse_or_report(map, column, tuple, bytes, summary);
	return RANGE_SUMMARIZED;
}

BrinValues *
leafwatch_summary_begin(const RangeColumn *column)
{
	return &brin_new_memtuple(column->desc)->bt_columns[column->key];
}

void
leafwatch_summary_add(const RangeColumn *column, BrinValues *building, Datum value)
{
	FunctionCall4Coll(index_getprocinfo(column->desc->bd_index, column->key + 1, BRIN_PROCNUM_ADDVALUE), column->collation,
					  PointerGetDatum(column->desc), PointerGetDatum(building), value, BoolGetDatum(false));
}

Summary
leafwatch_summary_end(const RangeColumn *column, BrinValues *building)
{
	Summary		summary = {!building->bv_allnulls, building->bv_values};

	if (building->bv_allnulls || !column->is_multi)
		return summary;
	building->bv_serialize(column->desc, building->bv_mem_value, building->bv_values);
	if (!parse_multi(column, (struct varlena *) DatumGetPointer(building->bv_values[0]), &summary))
		elog(ERROR, "this server's minmax-multi summaries have an unknown layout");
	return summary;
}
