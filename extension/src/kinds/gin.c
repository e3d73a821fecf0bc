/*
 * gin.c
 *		Reads GIN pages, and reports the entries that a build would write.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_am.h"
#include "common/hashfn.h"
#include "utils/rel.h"

#include "compat.h"
#include "kinds/gin.h"

/* A posting tree's size is taken from this many of its leaves. */
#define LINKED_LEAVES 8

/* Twice the tuples of a pending list at its default limit.  Keys past these count as new each time. */
#define MOST_PENDING_KEYS 400000

typedef struct PendingKey
{
	uint32		hash;
	ItemPointerData last_row;
	double		gap_bytes;
} PendingKey;

/* The pending list is taken from here, where no sample can miss it. */
static void
read_metapage(Relation index, const ScannedPage *scanned, int64 *counts)
{
	leafwatch_check_special(index, scanned, sizeof(GinPageOpaqueData));
	if ((GinPageGetOpaque(scanned->page)->flags & GIN_META) == 0)
		leafwatch_report_damage(index, scanned->block, "It is not a GIN metapage.");
	counts[PENDING_PAGES] = GinPageGetMeta(scanned->page)->nPendingPages;
	counts[PENDING_TUPLES] = Max(GinPageGetMeta(scanned->page)->nPendingHeapTuples, 0);
}

static void *
begin(Relation index, Relation table, const ScannedPage *first)
{
	GinReader  *reader;

	if (table == NULL)
		return NULL;
	reader = palloc0(sizeof(GinReader));
	reader->table = table;
	reader->table_pages = RelationGetNumberOfBlocks(table);
	reader->rows = palloc(LINKED_LEAVES * BLCKSZ * sizeof(ItemPointerData));
	return reader;
}

static double
blocks_between(const ItemPointerData *one, const ItemPointerData *other)
{
	return fabs((double) ItemPointerGetBlockNumberNoCheck(one) - ItemPointerGetBlockNumberNoCheck(other));
}

/* Returns its room. */
static double
add_rows(PageFacts *facts, int group, int key_bytes, double gap_bytes, const ItemPointerData *rows, int count)
{
	Entry		entry = {
		.group = group,
		.row_count = count,
		.is_recount = group == ADDED_ROUNDING || group == TAKEN_ROUNDING,
		.details = {key_bytes, gap_bytes},
	};

	if (count == 0)
		return 0;
	entry.bytes = leafwatch_gin_group_room(group, key_bytes, gap_bytes);
	entry.details[ROWS_PER_BLOCK] = count / (1 + blocks_between(&rows[0], &rows[count - 1]));
	leafwatch_add_entry(facts, entry, rows);
	return entry.bytes;
}

static IndexTuple
tuple_at(Relation index, const ScannedPage *scanned, OffsetNumber offset)
{
	IndexTuple	tuple = leafwatch_item_at(index, scanned, offset, sizeof(IndexTupleData));

	if (IndexTupleSize(tuple) < sizeof(IndexTupleData) ||
		IndexTupleSize(tuple) > ItemIdGetLength(PageGetItemId(scanned->page, offset)))
		leafwatch_report_damage(index, scanned->block, "An entry's length is not that of its line pointer.");
	return tuple;
}

static int
list_group(int rows)
{
	return rows == 1 ? SINGLE_ROW_LISTS : rows < 8 ? SHORT_LISTS : rows < 64 ? MEDIUM_LISTS : LONG_LISTS;
}

/* VACUUM never removes a key, so some have no rows. */
static void
read_entry_leaf(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	GinReader  *reader = facts->state;
	ItemPointerData *rows = reader->rows;
	ItemPointerData previous = {0};
	double		near_blocks = 1 + reader->table_pages / 64.0;

	facts->sums[ENTRY_LEAF_USED_BYTES] = facts->capacity_bytes - facts->free_bytes;
	for (int offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(scanned->page); offset++)
	{
		IndexTuple	tuple = tuple_at(index, scanned, offset);
		int			count;
		double		room;

		if (GinIsPostingTree(tuple))
			facts->sums[OTHER_BYTES] += leafwatch_gin_entry_room(IndexTupleSize(tuple), IndexTupleSize(tuple));
		if (GinIsPostingTree(tuple) || GinGetNPosting(tuple) == 0)
			continue;
		count = leafwatch_gin_decode_list(index, scanned, tuple, rows);
		room = add_rows(facts, list_group(count), GinGetPostingOffset(tuple), leafwatch_gin_gap_bytes_of(rows, count), rows, count);
		facts->sums[LIST_BYTES] += room;
		facts->sums[LIST_KEY_BYTES] += leafwatch_gin_list_room(GinGetPostingOffset(tuple), 0);
		if (blocks_between(&previous, &rows[count - 1]) > near_blocks)
			facts->sums[SCATTERED_LIST_BYTES] += room;
		previous = rows[0];
	}
}

static void
read_posting_leaf(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	ItemPointerData *rows = ((GinReader *) facts->state)->rows;
	int			count = leafwatch_gin_decode_leaf(index, scanned, rows);

	add_rows(facts, GinPageRightMost(scanned->page) ? LAST_LEAVES : INNER_LEAVES, 0, leafwatch_gin_gap_bytes_of(rows, count), rows, count);
}

static bool
read_linked_leaf(Relation index, PageFacts *facts, BlockNumber block, ScannedPage *leaf)
{
	if (!leafwatch_read_linked(facts, block, leaf) || PageIsNew(leaf->page))
		return false;
	leafwatch_check_special(index, leaf, sizeof(GinPageOpaqueData));
	return GinPageIsData(leaf->page) && GinPageIsLeaf(leaf->page) && !GinPageIsDeleted(leaf->page);
}

/* For the last page above a tree's leaves, which in all but huge trees is the root.  False for a higher one. */
static bool
add_rounding(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	ItemPointerData *rows = ((GinReader *) facts->state)->rows;
	int			children = GinPageGetOpaque(scanned->page)->maxoff;
	int			links = Min(children, LINKED_LEAVES);
	BlockNumber blocks[LINKED_LEAVES];
	int			count = 0;
	int			last_count = 0;
	double		last_bytes = 0;
	double		other_bytes = 0;

	if (children == 0 || children * sizeof(PostingItem) > GinDataPageMaxDataSize)
		leafwatch_report_damage(index, scanned->block, "Its number of children is impossible.");
	for (int at = 0; at < links; at++)
		blocks[at] = PostingItemGetBlockNumber(GinDataPageGetPostingItem(scanned->page, (at + 1) * children / links));

	for (int at = 0; at < links; at++)
	{
		ScannedPage leaf;

		if (!read_linked_leaf(index, facts, blocks[at], &leaf))
			return false;
		other_bytes += last_bytes;
		last_count = leafwatch_gin_decode_leaf(index, &leaf, rows + count);
		last_bytes = leafwatch_gin_gap_bytes_of(rows + count, last_count);
		count += last_count;
	}
	add_rows(facts, ADDED_ROUNDING, 0, last_bytes + other_bytes * (children - 1) / Max(links - 1, 1), rows, count);
	add_rows(facts, TAKEN_ROUNDING, 0, last_bytes, rows + count - last_count, last_count);
	return true;
}

/* What a tuple, which is one key of one row, would add to an index of the pending list alone. */
static double
pending_room(HTAB *keys, IndexTuple tuple)
{
	Size		key_bytes = IndexTupleSize(tuple);
	uint32		hash = hash_bytes((uint8 *) &tuple->t_info, key_bytes - sizeof(ItemPointerData));
	bool		found;
	PendingKey *key = hash_search(keys, &hash, hash_get_num_entries(keys) < MOST_PENDING_KEYS ? HASH_ENTER : HASH_FIND, &found);
	double		before = 0;
	double		gap_bytes = 0;

	if (found)
	{
		/* Sessions append in any order, and a build would sort the rows. */
		uint64		one = leafwatch_gin_row_number(&key->last_row);
		uint64		other = leafwatch_gin_row_number(&tuple->t_tid);

		before = leafwatch_gin_key_room(key_bytes, key->gap_bytes);
		gap_bytes = key->gap_bytes + leafwatch_gin_varbyte_bytes(Max(one, other) - Min(one, other));
	}
	if (key != NULL)
		*key = (PendingKey) {hash, tuple->t_tid, gap_bytes};
	return leafwatch_gin_key_room(key_bytes, gap_bytes) - before;
}

static void
read_pending(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	GinReader  *reader = facts->state;
	HASHCTL		options = {.keysize = sizeof(uint32),.entrysize = sizeof(PendingKey),.hcxt = CurrentMemoryContext};

	if (reader->pending_keys == NULL)
		reader->pending_keys = hash_create("pending keys", 1024, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	for (int offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(scanned->page); offset++)
	{
		IndexTuple	tuple = tuple_at(index, scanned, offset);

		/* A row that fits its key's padding must still be counted. */
		leafwatch_add_entry(facts, (Entry) {PENDING_ROWS, 1, fmax(pending_room(reader->pending_keys, tuple), 0.1)}, &tuple->t_tid);
	}
}

static void
read_entries(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	if (GinPageIsList(scanned->page))
		read_pending(index, scanned, facts);
	else if (facts->counts[ENTRY_LEAF_PAGES] > 0)
		read_entry_leaf(index, scanned, facts);
	else if (facts->counts[POSTING_LEAF_PAGES] > 0)
		read_posting_leaf(index, scanned, facts);
	else if (facts->counts[POSTING_INTERNAL_PAGES] > 0 &&
			 !(GinPageRightMost(scanned->page) && add_rounding(index, scanned, facts)))
		facts->sums[OTHER_BYTES] = BLCKSZ;
}

static void
read_page(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	Page		page = scanned->page;

	if (!PageIsNew(page))
		leafwatch_check_special(index, scanned, sizeof(GinPageOpaqueData));
	if (PageIsNew(page) || GinPageIsDeleted(page))
	{
		facts->counts[PageIsNew(page) ? UNUSED_PAGES : DELETED_PAGES] = 1;
		count_as_free(facts, sizeof(GinPageOpaqueData));
		return;
	}

	measure_space(facts, page);
	if (GinPageIsData(page))
		facts->counts[GinPageIsLeaf(page) ? POSTING_LEAF_PAGES : POSTING_INTERNAL_PAGES] = 1;
	else if (!GinPageIsList(page))
		facts->counts[GinPageIsLeaf(page) ? ENTRY_LEAF_PAGES : ENTRY_INTERNAL_PAGES] = 1;
	if (facts->entries != NULL)
		read_entries(index, scanned, facts);
}

const IndexKind leafwatch_gin_kind = {
	.access_method = GIN_AM_OID,
	.count_names = {"entry_internal_pages", "entry_leaf_pages", "posting_internal_pages", "posting_leaf_pages",
	"pending_pages", "pending_tuples", "deleted_pages", "unused_pages"},
	.read_metapage = read_metapage,
	.read_page = read_page,
	.begin = begin,
	.predict = leafwatch_gin_predict,
	.surviving_bytes = leafwatch_gin_surviving_bytes,
};
