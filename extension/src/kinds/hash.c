/*
 * hash.c
 *		Reads hash index pages, predicts what a build would write, and has leafwatch_pgstathashindex.
 *
 * A build makes buckets for the planner's estimate of the table's rows,
 * whether or not the index will hold them.  The entries decide only whether
 * buckets split after that, and how many overflow pages they need.
 */
#include "postgres.h"

#include <math.h>

#include "access/hash.h"
#include "catalog/pg_am.h"
#include "optimizer/plancat.h"
#include "port/pg_bitutils.h"
#include "utils/rel.h"

#include "kinds/kind.h"
#include "row.h"

#define TUPLE_BYTES MAXALIGN(sizeof(IndexTupleData) + sizeof(uint32))
#define ITEM_BYTES (TUPLE_BYTES + sizeof(ItemIdData))
#define PAGE_ITEMS ((int) ((BLCKSZ - SizeOfPageHeaderData - MAXALIGN(sizeof(HashPageOpaqueData))) / ITEM_BYTES))
#define BITMAP_PAGE_BITS (BLCKSZ / 2 * BITS_PER_BYTE)
#define MOST_BUCKETS (1 << 30)

/* A bucket is followed this far to count the rows of each key. */
#define CHAIN_PAGES 8
#define CHAIN_ITEMS (CHAIN_PAGES * PAGE_ITEMS)

/* Group 0 has every item.  The others have them again as keys: of 1 row, of 2 or 3, of 4 to 7, and so on. */
#define ALL_ITEMS 0

enum
{
	BUCKET_PAGES, OVERFLOW_PAGES, BITMAP_PAGES, UNUSED_PAGES, LIVE_ITEMS, DEAD_ITEMS
};

typedef struct HashItem
{
	uint32		code;
	ItemPointerData row;
} HashItem;

typedef struct HashReader
{
	double		planned_rows;
	HashItem	items[CHAIN_ITEMS];
	ItemPointerData rows[CHAIN_ITEMS];
} HashReader;

#define ST_SORT sort_by_code
#define ST_ELEMENT_TYPE HashItem
#define ST_COMPARE(a, b) (((a)->code > (b)->code) - ((a)->code < (b)->code))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void
read_metapage(Relation index, const ScannedPage *scanned, int64 *counts)
{
	if (HashPageGetMeta(scanned->page)->hashm_magic != HASH_MAGIC)
		leafwatch_report_damage(index, scanned->block, "It is not a hash metapage.");
}

static void *
begin(Relation index, Relation table, const ScannedPage *first)
{
	HashReader *reader;
	BlockNumber pages;
	double		all_visible_share;

	if (table == NULL)
		return NULL;
	reader = palloc(sizeof(HashReader));
	estimate_rel_size(table, NULL, &pages, &reader->planned_rows, &all_visible_share);
	return reader;
}

static void
count_items(Page page, PageFacts *facts)
{
	int			item_count = PageGetMaxOffsetNumber(page);
	int			dead_count = 0;

	for (int offset = FirstOffsetNumber; offset <= item_count; offset++)
		dead_count += ItemIdIsDead(PageGetItemId(page, offset));

	facts->counts[DEAD_ITEMS] = dead_count;
	facts->counts[LIVE_ITEMS] = item_count - dead_count;
	measure_space(facts, page);
}

static int
page_type(Relation index, const ScannedPage *scanned)
{
	/* Buckets are allocated in batches, and are zeros until a split reaches them. */
	if (PageIsNew(scanned->page))
		return LH_UNUSED_PAGE;

	leafwatch_check_special(index, scanned, sizeof(HashPageOpaqueData));
	return ((HashPageOpaque) PageGetSpecialPointer(scanned->page))->hasho_flag & LH_PAGE_TYPE;
}

/* Returns how many, which is at most PAGE_ITEMS. */
static int
copy_items(Relation index, const ScannedPage *scanned, HashItem *items)
{
	int			count = PageGetMaxOffsetNumber(scanned->page);

	if (count > PAGE_ITEMS)
		leafwatch_report_damage(index, scanned->block, "It has more line pointers than entries can fit.");
	for (int at = 0; at < count; at++)
	{
		IndexTuple	tuple = leafwatch_item_at(index, scanned, at + FirstOffsetNumber, TUPLE_BYTES);

		items[at] = (HashItem) {*(uint32 *) (tuple + 1), tuple->t_tid};
	}
	return count;
}

/* The page's own items are in the reader already.  A key's rows can be on any page of its bucket. */
static void
add_keys(Relation index, ScannedPage page, PageFacts *facts, int count)
{
	HashReader *reader = facts->state;

	for (int pages = 1; pages < CHAIN_PAGES; pages++)
	{
		BlockNumber next = ((HashPageOpaque) PageGetSpecialPointer(page.page))->hasho_nextblkno;

		if (!leafwatch_read_linked(facts, next, &page) || page_type(index, &page) != LH_OVERFLOW_PAGE)
			break;
		count += copy_items(index, &page, reader->items + count);
	}
	sort_by_code(reader->items, count);

	for (int first = 0, rows; first < count; first += rows)
	{
		for (rows = 0; first + rows < count && reader->items[first + rows].code == reader->items[first].code; rows++)
			reader->rows[rows] = reader->items[first + rows].row;
		leafwatch_add_entry(facts, (Entry) {1 + pg_leftmost_one_pos32(rows), rows, rows * ITEM_BYTES, true}, reader->rows);
	}
}

static void
add_entries(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	HashReader *reader = facts->state;
	int			count = copy_items(index, scanned, reader->items);

	for (int at = 0; at < count; at++)
		leafwatch_add_entry(facts, (Entry) {ALL_ITEMS, 1, ITEM_BYTES}, &reader->items[at].row);
	if (facts->counts[BUCKET_PAGES] > 0)
		add_keys(index, *scanned, facts, count);
}

static void
read_page(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	switch (page_type(index, scanned))
	{
		case LH_BUCKET_PAGE:
			facts->counts[BUCKET_PAGES] = 1;
			count_items(scanned->page, facts);
			break;
		case LH_OVERFLOW_PAGE:
			facts->counts[OVERFLOW_PAGES] = 1;
			count_items(scanned->page, facts);
			break;
		case LH_BITMAP_PAGE:
			facts->counts[BITMAP_PAGES] = 1;
			break;
		case LH_UNUSED_PAGE:
			facts->counts[UNUSED_PAGES] = 1;
			count_as_free(facts, sizeof(HashPageOpaqueData));
			break;
		default:
			leafwatch_report_damage(index, scanned->block, "Its page type does not belong there.");
	}
	if (facts->entries != NULL && facts->counts[BUCKET_PAGES] + facts->counts[OVERFLOW_PAGES] > 0)
		add_entries(index, scanned, facts);
}

static double
surviving_bytes(const Entry *entry, uint32 alive, int checked_rows)
{
	return entry->bytes * pg_popcount32(alive) / checked_rows;
}

/* How many keys of one size a bucket gets on average. */
typedef struct KeyRate
{
	int			rows;
	double		keys;
} KeyRate;

/* Each group's keys have the two whole sizes around its mean.  Returns how many rates that makes. */
static int
key_rates(const IndexTotals *totals, double share, KeyRate *rates)
{
	int			count = 0;

	for (const GroupTotals *group = totals->groups + ALL_ITEMS + 1; group < totals->groups + MAX_GROUPS; group++)
	{
		double		rows = fmin(fmax(group->rows / group->entries, 1), CHAIN_ITEMS);

		if (group->entries == 0)
			continue;
		rates[count++] = (KeyRate) {(int) rows, share * group->entries * (1 - fmod(rows, 1))};
		rates[count++] = (KeyRate) {(int) rows + 1, share * group->entries * fmod(rows, 1)};
	}
	return count;
}

/*
 * The mean empty part, in pages, of a bucket that gets this share of the keys.
 * Keys fall into buckets at random, and Panjer's recursion gives the chance of
 * each number of rows.  A chain longer than we follow ends half full.
 */
static double
bucket_slack(const IndexTotals *totals, double share)
{
	const double scale = 600;	/* e to this power keeps the chance of an empty bucket from underflow */
	KeyRate		rates[2 * MAX_GROUPS];
	int			rate_count = key_rates(totals, share, rates);
	double		chances[CHAIN_ITEMS];
	double		keys = 0;
	double		covered;
	double		slack;

	for (int at = 0; at < rate_count; at++)
		keys += rates[at].keys;
	slack = covered = chances[0] = exp(scale - keys);
	for (int rows = 1; rows < CHAIN_ITEMS && covered < 0.9999 * exp(scale); rows++)
	{
		chances[rows] = 0;
		for (const KeyRate *rate = rates; rate < rates + rate_count; rate++)
			chances[rows] += rate->rows <= rows ? rate->keys * rate->rows * chances[rows - rate->rows] / rows : 0;
		covered += chances[rows];
		slack += chances[rows] * (PAGE_ITEMS - 1 - (rows - 1) % PAGE_ITEMS) / PAGE_ITEMS;
	}
	return slack / exp(scale) + 0.5 * (1 - covered / exp(scale));
}

/* With a share of the rows inserted.  Up to the next power of two, a bucket that has not split gets twice the keys. */
static double
overflow_pages(const IndexTotals *totals, double inserted, double buckets)
{
	double		slots = exp2(ceil(log2(buckets)));
	double		unsplit = slots - buckets;
	double		slack = (buckets - unsplit) * bucket_slack(totals, inserted / slots) +
		(unsplit > 0 ? unsplit * bucket_slack(totals, 2 * inserted / slots) : 0);

	return fmax(0, inserted * totals->groups[ALL_ITEMS].rows / PAGE_ITEMS + slack - buckets);
}

/* Buckets are allocated in batches, up to the next split point. */
static double
allocated_buckets(double buckets)
{
	return _hash_get_totalbuckets(_hash_spareindex((uint32) fmin(fmax(buckets, 2), MOST_BUCKETS)));
}

static Prediction
predict(Relation index, void *state, const IndexTotals *totals)
{
	int			rows_per_bucket = Max(HashGetTargetPageUsage(index) / ITEM_BYTES, 10);
	double		first_buckets = allocated_buckets(((HashReader *) state)->planned_rows / rows_per_bucket);
	double		needed = ceil(totals->groups[ALL_ITEMS].rows / rows_per_bucket);
	double		buckets = Max(first_buckets, needed);
	double		overflow = overflow_pages(totals, 1, buckets);

	/* Splits free overflow pages, but the file keeps as many as were ever in use. */
	for (double earlier = 0.95 * needed; earlier > Max(first_buckets, needed / 2); earlier *= 0.95)
		overflow = fmax(overflow, overflow_pages(totals, earlier / needed, ceil(earlier)));

	return (Prediction) {
		.pages = 1 + allocated_buckets(buckets) + rint(overflow) + 1 + floor(overflow / BITMAP_PAGE_BITS),
		.margin_pages = rint(0.05 * overflow + 2 * sqrt(overflow)),
	};
}

const IndexKind leafwatch_hash_kind = {
	.access_method = HASH_AM_OID,
	.count_names = {"bucket_pages", "overflow_pages", "bitmap_pages", "unused_pages", "live_items", "dead_items"},
	.read_metapage = read_metapage,
	.read_page = read_page,
	.begin = begin,
	.predict = predict,
	.surviving_bytes = surviving_bytes,
};

static uint32
read_version(Relation index)
{
	Buffer		buffer = ReadBuffer(index, HASH_METAPAGE);
	ScannedPage scanned = {HASH_METAPAGE, BufferGetPage(buffer)};
	uint32		version;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	read_metapage(index, &scanned, NULL);
	version = HashPageGetMeta(scanned.page)->hashm_version;
	UnlockReleaseBuffer(buffer);
	return version;
}

PG_FUNCTION_INFO_V1(leafwatch_pgstathashindex);

Datum
leafwatch_pgstathashindex(PG_FUNCTION_ARGS)
{
	Relation	index = leafwatch_open_index(PG_GETARG_OID(0), HASH_AM_OID);
	BlockSource *blocks = leafwatch_block_range(HASH_METAPAGE + 1, RelationGetNumberOfBlocks(index));
	PageScanner *scanner = leafwatch_scan_begin(index, blocks, PG_GETARG_BOOL(1));
	int64		counts[DEAD_ITEMS + 1] = {0};
	uint64		free_bytes = 0;
	uint64		capacity_bytes = 0;
	Row			row = leafwatch_row_begin(fcinfo);
	uint32		version = read_version(index);
	ScannedPage scanned;

	while (leafwatch_scan_next(scanner, &scanned))
	{
		PageFacts	facts = {0};

		read_page(index, &scanned, &facts);
		for (int at = 0; at < lengthof(counts); at++)
			counts[at] += facts.counts[at];
		free_bytes += facts.free_bytes;
		capacity_bytes += facts.capacity_bytes;
	}
	leafwatch_scan_end(scanner);
	leafwatch_close(index);

	leafwatch_row_add(&row, "version", Int32GetDatum(version), true);
	for (int at = 0; at < lengthof(counts); at++)
		leafwatch_row_add_count(&row, leafwatch_hash_kind.count_names[at], counts[at]);
	leafwatch_row_add(&row, "free_percent",
					  Float8GetDatum(capacity_bytes == 0 ? 0.0 : 100.0 * free_bytes / capacity_bytes), true);
	return leafwatch_row_end(&row);
}
