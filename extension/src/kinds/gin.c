/*
 * gin.c
 *		Reads GIN pages, and predicts what a build would write.
 *
 * A key's row pointers are stored as the gaps between them, in the key's own
 * entry if they fit, and otherwise in a posting tree.  A build inserts keys in
 * order and splits entry pages in the middle, which leaves them half full.  It
 * fills the leaves of posting trees.  The bytes of an entry here are the room
 * that it takes in the file on those terms.
 */
#include "postgres.h"

#include <math.h>

#include "access/ginblock.h"
#include "access/itup.h"
#include "catalog/pg_am.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "optimizer/paths.h"
#include "port/pg_bitutils.h"
#include "utils/hsearch.h"
#include "utils/rel.h"

#include "compat.h"
#include "kinds/kind.h"

#define ENTRY_PAGE_BYTES (BLCKSZ - SizeOfPageHeaderData - MAXALIGN(sizeof(GinPageOpaqueData)))
#define LIST_HEADER_BYTES offsetof(GinPostingList, bytes)
#define SMALL_KEY_BYTES 16

/* The gaps that a posting leaf holds, after the headers of its segments and the room too small for another. */
#define LEAF_GAP_BYTES (0.953 * GinDataPageMaxDataSize)
#define ROOT_GAP_BYTES (0.975 * GinDataPageMaxDataSize)

/* GIN numbers a row by its block, followed by this many bits for its offset. */
#define OFFSET_BITS 11

/* A posting tree's size is taken from this many of its leaves. */
#define LINKED_LEAVES 8

/* Added to a rounding, and taken off in the end, so that one near zero has its chance of being checked. */
#define ROUNDING_PAD_BYTES (BLCKSZ / 4)

/* Twice the tuples of a pending list at its default limit.  Keys past these count as new each time. */
#define MOST_PENDING_KEYS 400000

/* What a build holds in memory until it writes a batch. */
#define KEY_MEMORY_BYTES 116
#define ROW_MEMORY_BYTES 8.5
#define PARALLEL_BUILD_MEMORY_KB (64 * 1024)

/* Of the whole, of the lists that are written in batches, and of the pending list, whose keys the tree may have. */
#define MODEL_MARGIN 0.025
#define BATCHED_MARGIN 0.15
#define PENDING_MARGIN 0.3

enum
{
	ENTRY_INTERNAL_PAGES, ENTRY_LEAF_PAGES, POSTING_INTERNAL_PAGES, POSTING_LEAF_PAGES,
	PENDING_PAGES, PENDING_TUPLES, DELETED_PAGES, UNUSED_PAGES
};

/* The sums.  A list is scattered if its rows lie far from the first of the key before. */
enum
{
	OTHER_BYTES, ENTRY_LEAF_USED_BYTES, LIST_BYTES, LIST_KEY_BYTES, SCATTERED_LIST_BYTES
};

/*
 * The groups.  A tree's last leaf looks the same whether or not it is the only
 * one, so it always counts as a whole tree.  The page above it, if there is
 * one, takes that rounding back and adds the rounding of the real tree.
 */
enum
{
	SINGLE_ROW_LISTS, SHORT_LISTS, MEDIUM_LISTS, LONG_LISTS,
	INNER_LEAVES, LAST_LEAVES, ADDED_ROUNDING, TAKEN_ROUNDING, PENDING_ROWS
};

/* The details of an entry. */
enum
{
	KEY_BYTES, GAP_BYTES, ROWS_PER_BLOCK
};

typedef struct GinReader
{
	Relation	table;
	BlockNumber table_pages;
	ItemPointerData *rows;		/* room for those of LINKED_LEAVES pages */
	HTAB	   *pending_keys;	/* NULL until one is met */
} GinReader;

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

/* A page that splits keeps half of its bytes, and the entry that straddles the middle. */
static double
entry_room(double key_bytes, double tuple_bytes)
{
	double		item_bytes = tuple_bytes + sizeof(ItemIdData);
	double		room = item_bytes * BLCKSZ / (ENTRY_PAGE_BYTES / 2 + 0.75 * item_bytes);
	double		fan_out = Max(2, ENTRY_PAGE_BYTES / 2 / (key_bytes + sizeof(ItemIdData)) + 0.75);

	return room * fan_out / (fan_out - 1);
}

static double
list_room(double key_bytes, double gap_bytes)
{
	return entry_room(key_bytes, MAXIMUM_ALIGNOF * ceil((key_bytes + LIST_HEADER_BYTES + rint(gap_bytes)) / MAXIMUM_ALIGNOF));
}

static double
leaf_room(double gap_bytes)
{
	return BLCKSZ * gap_bytes / LEAF_GAP_BYTES;
}

/* Of all that a tree holds now, which may fit its key's entry again.  The key is counted where it is. */
static double
tree_room(double gap_bytes)
{
	if (SMALL_KEY_BYTES + LIST_HEADER_BYTES + gap_bytes <= GinMaxItemSize)
		return list_room(SMALL_KEY_BYTES, gap_bytes) - entry_room(SMALL_KEY_BYTES, SMALL_KEY_BYTES);
	if (gap_bytes <= ROOT_GAP_BYTES)
		return BLCKSZ;
	return BLCKSZ * (1 + ceil(gap_bytes / LEAF_GAP_BYTES));
}

static double
group_room(int group, double key_bytes, double gap_bytes)
{
	if (group <= LONG_LISTS)
		return list_room(key_bytes, gap_bytes);
	if (group == INNER_LEAVES)
		return leaf_room(gap_bytes + 1);
	if (group == LAST_LEAVES)
		return tree_room(gap_bytes);

	return ROUNDING_PAD_BYTES + tree_room(gap_bytes) - leaf_room(gap_bytes);
}

/* For rows at random.  A gap takes a byte more each time it passes 7 bits: at 1, 8, 1,024 and 131,072 blocks. */
static double
mean_gap_bytes(double rows_per_block)
{
	double		leaves_block = -expm1(-rows_per_block) / rows_per_block;

	return 1 + leaves_block *
		(1 + exp(-7.5 * rows_per_block) + exp(-1024 * rows_per_block) + exp(-131072 * rows_per_block));
}

/* Gaps widen only where a survivor loses its neighbour, which it seldom does when rows die in runs. */
static double
surviving_bytes(const Entry *entry, uint32 alive, int checked_rows)
{
	double		live_share = (double) pg_popcount32(alive) / checked_rows;
	double		with_neighbour = 2.0 * pg_popcount32(alive & alive >> 1 & 0x55555555) / pg_popcount32(alive);
	double		density = entry->details[ROWS_PER_BLOCK];
	double		widening = mean_gap_bytes(density * Max(live_share, with_neighbour)) / mean_gap_bytes(density);
	double		gaps_left = Max(0, live_share * entry->row_count - 1) / (entry->row_count - 1);

	return group_room(entry->group, entry->details[KEY_BYTES], entry->details[GAP_BYTES] * gaps_left * widening);
}

static uint64
row_number(const ItemPointerData *row)
{
	return (uint64) ItemPointerGetBlockNumberNoCheck(row) << OFFSET_BITS | ItemPointerGetOffsetNumberNoCheck(row);
}

static int
varbyte_bytes(uint64 gap)
{
	return 1 + pg_leftmost_one_pos64(gap | 1) / 7;
}

static int
gap_bytes_of(const ItemPointerData *rows, int count)
{
	int			bytes = 0;

	for (int at = 1; at < count; at++)
		bytes += varbyte_bytes(row_number(&rows[at]) - row_number(&rows[at - 1]));
	return bytes;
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
	entry.bytes = group_room(group, key_bytes, gap_bytes);
	entry.details[ROWS_PER_BLOCK] = count / (1 + blocks_between(&rows[0], &rows[count - 1]));
	leafwatch_add_entry(facts, entry, rows);
	return entry.bytes;
}

static void
report_bad_list(Relation index, const ScannedPage *scanned)
{
	leafwatch_report_damage(index, scanned->block, "A list of row pointers does not fit where it is.");
}

/* Returns the number of rows, which is at most one more than that of bytes. */
static int
decode_segment(const GinPostingList *segment, ItemPointerData *rows)
{
	uint64		number = row_number(&segment->first);
	int			count = 0;
	int			shift = 0;

	rows[count++] = segment->first;
	for (int at = 0; at < segment->nbytes; at++)
	{
		number += (uint64) (segment->bytes[at] & 0x7F) << shift;
		shift = segment->bytes[at] & 0x80 ? Min(shift + 7, 42) : 0;
		if (shift > 0)
			continue;
		ItemPointerSetBlockNumber(&rows[count], (BlockNumber) (number >> OFFSET_BITS));
		rows[count++].ip_posid = number & ((1 << OFFSET_BITS) - 1);
	}
	return count;
}

/* Returns how many bytes the segment at start takes, which must be within those that are left. */
static Size
segment_bytes(Relation index, const ScannedPage *scanned, const char *start, Size bytes_left)
{
	if (bytes_left < LIST_HEADER_BYTES || SizeOfGinPostingList((const GinPostingList *) start) > bytes_left)
		report_bad_list(index, scanned);
	return SizeOfGinPostingList((const GinPostingList *) start);
}

/* Pages that pg_upgrade brought from before 9.4 have plain arrays. */
static int
copy_rows(Relation index, const ScannedPage *scanned, const char *start, Size bytes_left, int count, ItemPointerData *rows)
{
	if (count * sizeof(ItemPointerData) > bytes_left)
		report_bad_list(index, scanned);
	memcpy(rows, start, count * sizeof(ItemPointerData));
	return count;
}

static int
decode_leaf(Relation index, const ScannedPage *scanned, ItemPointerData *rows)
{
	Page		page = scanned->page;
	const char *start = GinDataPageGetData(page);
	Size		bytes = GinDataLeafPageGetPostingListSize(page);
	int			count = 0;

	if (!GinPageIsCompressed(page))
		return copy_rows(index, scanned, start, GinDataPageMaxDataSize, GinPageGetOpaque(page)->maxoff, rows);
	if (bytes > GinDataPageMaxDataSize)
		report_bad_list(index, scanned);
	for (Size at = 0, length; at < bytes; at += length)
	{
		length = segment_bytes(index, scanned, start + at, bytes - at);
		count += decode_segment((const GinPostingList *) (start + at), rows + count);
	}
	return count;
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
decode_list(Relation index, const ScannedPage *scanned, IndexTuple tuple, ItemPointerData *rows)
{
	Size		key_bytes = GinGetPostingOffset(tuple);

	if (key_bytes > IndexTupleSize(tuple) || key_bytes != SHORTALIGN(key_bytes))
		report_bad_list(index, scanned);
	if (!GinItupIsCompressed(tuple))
		return copy_rows(index, scanned, GinGetPosting(tuple), IndexTupleSize(tuple) - key_bytes, GinGetNPosting(tuple), rows);
	segment_bytes(index, scanned, GinGetPosting(tuple), IndexTupleSize(tuple) - key_bytes);
	return decode_segment((const GinPostingList *) GinGetPosting(tuple), rows);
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
			facts->sums[OTHER_BYTES] += entry_room(IndexTupleSize(tuple), IndexTupleSize(tuple));
		if (GinIsPostingTree(tuple) || GinGetNPosting(tuple) == 0)
			continue;
		count = decode_list(index, scanned, tuple, rows);
		room = add_rows(facts, list_group(count), GinGetPostingOffset(tuple), gap_bytes_of(rows, count), rows, count);
		facts->sums[LIST_BYTES] += room;
		facts->sums[LIST_KEY_BYTES] += list_room(GinGetPostingOffset(tuple), 0);
		if (blocks_between(&previous, &rows[count - 1]) > near_blocks)
			facts->sums[SCATTERED_LIST_BYTES] += room;
		previous = rows[0];
	}
}

static void
read_posting_leaf(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	ItemPointerData *rows = ((GinReader *) facts->state)->rows;
	int			count = decode_leaf(index, scanned, rows);

	add_rows(facts, GinPageRightMost(scanned->page) ? LAST_LEAVES : INNER_LEAVES, 0, gap_bytes_of(rows, count), rows, count);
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
		last_count = decode_leaf(index, &leaf, rows + count);
		last_bytes = gap_bytes_of(rows + count, last_count);
		count += last_count;
	}
	add_rows(facts, ADDED_ROUNDING, 0, last_bytes + other_bytes * (children - 1) / Max(links - 1, 1), rows, count);
	add_rows(facts, TAKEN_ROUNDING, 0, last_bytes, rows + count - last_count, last_count);
	return true;
}

static double
key_room(double key_bytes, double gap_bytes)
{
	return key_bytes + LIST_HEADER_BYTES + gap_bytes <= GinMaxItemSize ?
		list_room(key_bytes, gap_bytes) : entry_room(key_bytes, key_bytes) + tree_room(gap_bytes);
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
		uint64		one = row_number(&key->last_row);
		uint64		other = row_number(&tuple->t_tid);

		before = key_room(key_bytes, key->gap_bytes);
		gap_bytes = key->gap_bytes + varbyte_bytes(Max(one, other) - Min(one, other));
	}
	if (key != NULL)
		*key = (PendingKey) {hash, tuple->t_tid, gap_bytes};
	return key_room(key_bytes, gap_bytes) - before;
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

static GroupTotals
total_of(const IndexTotals *totals, int first_group, int last_group)
{
	GroupTotals total = {0};

	for (int group = first_group; group <= last_group; group++)
	{
		total.entries += totals->groups[group].entries;
		total.rows += totals->groups[group].rows;
		total.bytes += totals->groups[group].bytes;
	}
	return total;
}

/* Pending rows take no more than by themselves, and about no more each than the rows in the tree. */
static double
pending_bytes(const IndexTotals *totals, double posted_bytes)
{
	const GroupTotals *pending = &totals->groups[PENDING_ROWS];
	double		posted_rows = total_of(totals, SINGLE_ROW_LISTS, LAST_LEAVES).rows;

	return posted_rows > 0 ? Min(pending->bytes, posted_bytes * pending->rows / posted_rows) : pending->bytes;
}

static double
rounding_bytes(const GroupTotals *group)
{
	return group->bytes - ROUNDING_PAD_BYTES * group->entries;
}

/* The planner would also ask whether the index's expressions are safe in parallel, by running parts of them. */
static bool
builds_in_parallel(const GinReader *reader)
{
	int			workers = RelationGetParallelWorkers(reader->table, -1);

	if (!HAVE_PARALLEL_GIN_BUILD || max_parallel_maintenance_workers == 0 || RelationUsesLocalBuffers(reader->table))
		return false;
	return workers >= 0 ? workers > 0 :
		reader->table_pages >= min_parallel_table_scan_size && maintenance_work_mem >= PARALLEL_BUILD_MEMORY_KB;
}

/* How many keys of the lists a share of the table's rows has, if they are scattered. */
static double
keys_within(const IndexTotals *totals, double share)
{
	double		keys = 0;

	for (const GroupTotals *group = totals->groups; group <= &totals->groups[LONG_LISTS]; group++)
		keys += group->entries > 0 ? group->entries * (1 - pow(1 - share, group->rows / group->entries)) : 0;
	return keys;
}

/* By how much the lists grow after the first batch has filled maintenance_work_mem. */
static double
growth_after_first_batch(const IndexTotals *totals)
{
	double		rows = total_of(totals, SINGLE_ROW_LISTS, LAST_LEAVES).rows;
	double		key_share = totals->sums[LIST_KEY_BYTES] / totals->sums[LIST_BYTES];
	double		share = 1;

	while (share > 1e-4 &&
		   keys_within(totals, share) * KEY_MEMORY_BYTES + share * rows * ROW_MEMORY_BYTES > 1024.0 * maintenance_work_mem)
		share *= 0.98;
	return 1 / (key_share * keys_within(totals, share) / keys_within(totals, 1) + (1 - key_share) * share);
}

/*
 * The share of their half-full room that scattered lists take when written in
 * batches.  Later batches fill all pages in step, and all split at about each
 * doubling.  The next build may have more memory, so this counts on no fuller
 * pages than two thirds, or than the index has now.
 */
static double
batched_share(const IndexTotals *totals, double growth)
{
	double		fill_now = totals->sums[ENTRY_LEAF_USED_BYTES] / (totals->counts[ENTRY_LEAF_PAGES] * ENTRY_PAGE_BYTES);
	double		spread = 0.05 + 0.02 * log2(growth);
	double		share = 0;

	for (int step = -4; step <= 4; step++)
		share += exp2(floor(fmax(0, log2(growth) + step * spread))) / growth / 9;
	return fmax(fmin(share, 1), 0.5 / fmax(2.0 / 3, fmin(fill_now, 1)));
}

static Prediction
predict(Relation index, void *state, const IndexTotals *totals)
{
	double		lists = total_of(totals, SINGLE_ROW_LISTS, LONG_LISTS).bytes;
	double		trees = total_of(totals, INNER_LEAVES, LAST_LEAVES).bytes +
		rounding_bytes(&totals->groups[ADDED_ROUNDING]) - rounding_bytes(&totals->groups[TAKEN_ROUNDING]);
	double		growth = lists > 0 && !builds_in_parallel(state) ? growth_after_first_batch(totals) : 1;
	double		batched = growth > 1 ? lists * totals->sums[SCATTERED_LIST_BYTES] / totals->sums[LIST_BYTES] : 0;
	double		saved = batched > 0 ? batched * (1 - batched_share(totals, growth)) : 0;
	double		posted = lists - saved + Max(trees, 0) + totals->sums[OTHER_BYTES];
	double		pending = pending_bytes(totals, posted);
	double		pages = (posted + pending) / BLCKSZ;

	return (Prediction) {
		.pages = 1 + Max(pages, 1),
		.margin_pages = MODEL_MARGIN * pages + (Max(saved, BATCHED_MARGIN * batched) + PENDING_MARGIN * pending) / BLCKSZ,
	};
}

const IndexKind leafwatch_gin_kind = {
	.access_method = GIN_AM_OID,
	.count_names = {"entry_internal_pages", "entry_leaf_pages", "posting_internal_pages", "posting_leaf_pages",
	"pending_pages", "pending_tuples", "deleted_pages", "unused_pages"},
	.read_metapage = read_metapage,
	.read_page = read_page,
	.begin = begin,
	.predict = predict,
	.surviving_bytes = surviving_bytes,
};
