/*
 * ivfflat.c
 *		Reads pgvector's IVFFlat pages, and predicts the size of new lists.
 *
 * The metapage is followed by the lists' centers.  Each list then has a chain
 * of pages of its own, which hold ordinary index tuples.  VACUUM removes
 * tuples, but never takes a page out of its chain.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/itup.h"
#include "catalog/pg_type.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "kinds/pgvector.h"

#define DEFAULT_LISTS 100

/* A list's first and last block, and the header of its center. */
#define CENTER_OVERHEAD_BYTES 16

enum
{
	CENTER_PAGES, ENTRY_PAGES, EMPTY_PAGES, UNUSED_PAGES, LISTS, LIST_ITEMS
};

typedef struct Meta
{
	uint32		magic;
	uint32		version;
	uint16		dimensions;
	uint16		lists;
} Meta;

typedef struct Lists
{
	int			center_bytes;
	BlockNumber first_entry_block;
	int			rebuilt_lists;
} Lists;

static const VectorLayout layout = {0x014FF1A7, 0xFF84, sizeof(Meta)};

static void
read_metapage(Relation index, const ScannedPage *scanned, int64 *counts)
{
	counts[LISTS] = ((const Meta *) leafwatch_vector_meta(index, scanned, &layout))->lists;
}

static int
bits_per_dimension(Relation index)
{
	Oid			type = TupleDescAttr(RelationGetDescr(index), 0)->atttypid;
	HeapTuple	tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	const char *name;
	int			bits;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", type);
	name = NameStr(((Form_pg_type) GETSTRUCT(tuple))->typname);
	bits = type == BITOID ? 1 : strcmp(name, "halfvec") == 0 ? 16 : strcmp(name, "vector") == 0 ? 32 : 0;
	ReleaseSysCache(tuple);
	if (bits == 0)
		leafwatch_refuse_layout(index, "Its type is not vector, halfvec or bit.");
	return bits;
}

static double
items_per_page(double item_bytes)
{
	return Max(1, floor(VECTOR_PAGE_ROOM / (item_bytes + sizeof(ItemIdData))));
}

/* No page says whether it holds centers or entries, so that follows from how many pages the centers take. */
static void *
begin(Relation index, Relation table, const ScannedPage *first)
{
	const Meta *meta = leafwatch_vector_meta(index, first, &layout);
	Lists	   *lists = palloc(sizeof(Lists));

	lists->center_bytes = MAXALIGN(CENTER_OVERHEAD_BYTES + (meta->dimensions * bits_per_dimension(index) + 7) / 8);
	lists->first_entry_block = 1 + ceil(meta->lists / items_per_page(lists->center_bytes));
	lists->rebuilt_lists = Max(1, leafwatch_vector_option(index, "lists", DEFAULT_LISTS));
	return lists;
}

static void
read_page(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	const Lists *lists = facts->state;
	int			item_count;

	if (!leafwatch_vector_page(index, scanned, &layout, facts))
	{
		facts->counts[UNUSED_PAGES] = 1;
		return;
	}
	if (scanned->block < lists->first_entry_block)
	{
		leafwatch_item_at(index, scanned, FirstOffsetNumber, lists->center_bytes);
		facts->counts[CENTER_PAGES] = 1;
		facts->free_bytes = facts->capacity_bytes = 0;
		return;
	}

	item_count = PageGetMaxOffsetNumber(scanned->page);
	facts->counts[item_count > 0 ? ENTRY_PAGES : EMPTY_PAGES] = 1;
	facts->counts[LIST_ITEMS] = item_count;
	facts->is_free = item_count == 0;
	for (int offset = FirstOffsetNumber; offset <= item_count; offset++)
	{
		IndexTuple	tuple = leafwatch_item_at(index, scanned, offset, sizeof(IndexTupleData));
		Size		bytes = MAXALIGN(IndexTupleSize(tuple));

		if (bytes != MAXALIGN(ItemIdGetLength(PageGetItemId(scanned->page, offset))))
			leafwatch_report_damage(index, scanned->block, "An entry is not as long as its line pointer says.");
		leafwatch_add_entry(facts, (Entry) {.row_count = 1,.bytes = bytes}, &tuple->t_tid);
	}
}

/*
 * Every list takes at least a page, and leaves its last one partly empty.  A
 * build picks new centers, so the lists may come out anywhere between even and
 * exponentially distributed.
 */
static Prediction
predict(Relation index, void *state, const IndexTotals *totals)
{
	const Lists *lists = state;
	const GroupTotals *all = &totals->groups[0];
	double		count = lists->rebuilt_lists;
	double		fixed_pages = 1 + ceil(count / items_per_page(lists->center_bytes));
	double		filled_pages;
	double		if_even;
	double		if_exponential;

	if (all->entries < 1)
		return (Prediction) {fixed_pages + count, 0};
	filled_pages = Max(1e-9, all->entries / count - 0.5) / items_per_page(rint(all->bytes / all->entries));
	if_even = count * Max(1, filled_pages + 0.4);
	if_exponential = count / -expm1(-1 / filled_pages);
	return (Prediction) {fixed_pages + (if_even + if_exponential) / 2, (if_exponential - if_even) / 2 + sqrt(count / 3)};
}

const IndexKind leafwatch_ivfflat_kind = {
	.name = "ivfflat",
	.extension = "vector",
	.count_names = {"center_pages", "entry_pages", "empty_pages", "unused_pages", "lists", "list_items"},
	.read_metapage = read_metapage,
	.read_page = read_page,
	.begin = begin,
	.predict = predict,
};
