/*
 * leaf.c
 *		Reads a leaf's entries as the groups of equal keys that a build would merge.
 *
 * Keys are compared as bytes.  That is right wherever a build deduplicates,
 * and it runs no code of a data type on a page that may be damaged.
 */
#include "postgres.h"

#include "access/tupmacs.h"

#include "btree/leaf.h"
#include "compat.h"

#define CACHE_LINE_BYTES 64

/* Tuples are aligned and padded with zeros, so whole words can be compared. */
static inline bool
same_key(IndexTuple one, IndexTuple other, int key_bytes)
{
	if (IndexTupleHasNulls(one) != IndexTupleHasNulls(other))
		return false;
	for (int at = sizeof(IndexTupleData); at < key_bytes; at += MAXIMUM_ALIGNOF)
	{
		if (memcmp((char *) one + at, (char *) other + at, MAXIMUM_ALIGNOF) != 0)
			return false;
	}
	return true;
}

bool
leafwatch_same_key(IndexTuple one, IndexTuple other, int key_bytes)
{
	return same_key(one, other, key_bytes);
}

static pg_noinline void
check_posting_list(Relation index, const ScannedPage *scanned, IndexTuple tuple)
{
	if (!BTreeTupleIsPosting(tuple) ||
		BTreeTupleGetNPosting(tuple) == 0 ||
		BTreeTupleGetPostingOffset(tuple) < sizeof(IndexTupleData) ||
		BTreeTupleGetPostingOffset(tuple) % MAXIMUM_ALIGNOF != 0 ||
		(uint64) BTreeTupleGetPostingOffset(tuple) +
		BTreeTupleGetNPosting(tuple) * sizeof(ItemPointerData) > IndexTupleSize(tuple))
		leafwatch_report_damage(index, scanned->block, "A posting list does not fit its tuple.");
}

/* A split inside a group leaves its whole key as the high key, with a table address after it. */
static bool
continues_past_high_key(Relation index, const ScannedPage *scanned, const Leaf *leaf)
{
	const KeyGroup *last = &leaf->groups[leaf->group_count - 1];
	IndexTuple	high_key = btree_checked_tuple(index, scanned, P_HIKEY);

	return BTreeTupleIsPivot(high_key) &&
		(ItemPointerGetOffsetNumberNoCheck(&high_key->t_tid) & BT_PIVOT_HEAP_TID_ATTR) != 0 &&
		IndexTupleSize(high_key) == last->key_bytes + MAXALIGN(sizeof(ItemPointerData)) &&
		same_key(high_key, group_tuple(leaf, last), last->key_bytes);
}

/* Readers fetch a line of it for each tuple, so that memory works while the processor does. */
static inline const char *
page_to_warm(const ScannedPage *scanned)
{
	return scanned->upcoming != NULL ? scanned->upcoming : (const char *) scanned->page;
}

static inline uint32
item_bits(ItemIdData item)
{
	uint32		bits;

	memcpy(&bits, &item, sizeof(bits));
	return bits;
}

/* Enough to tell most keys apart. */
static inline uint64
first_key_word(const char *tuple)
{
	uint64		word;

	memcpy(&word, tuple + sizeof(IndexTupleData), sizeof(word));
	return word;
}

/*
 * Most leaves hold live, plain tuples of one size with different keys.  Given
 * the first group, which is such a tuple, this adds those that follow it and
 * returns how many there were.  It stops at anything else, damage included.
 * This is the hot loop, and is kept apart so that it has the registers.
 */
static pg_noinline int
read_alike_tuples(const ScannedPage *scanned, Size last_offset, bool deduplicates, KeyGroup *first)
{
	/* One comparison checks a line pointer's alignment, flags and length. */
	const uint32 shape_mask = item_bits((ItemIdData) {.lp_off = MAXIMUM_ALIGNOF - 1,.lp_flags = 3,.lp_len = 0x7fff});
	const uint32 shape = item_bits((ItemIdData) {.lp_flags = LP_NORMAL,.lp_len = first->key_bytes});
	const Size	room = LEAF_CAPACITY_BYTES - first->key_bytes;
	char	   *page = (char *) scanned->page;
	const char *upcoming = page_to_warm(scanned);
	uint16		info = ((IndexTuple) (page + first->tuple_start))->t_info;
	uint64		previous_word = first_key_word(page + first->tuple_start);
	KeyGroup	model = *first;
	KeyGroup   *group = first + 1;

	for (Size offset = first->first_offset + 1; offset <= last_offset; offset++, group++)
	{
		ItemIdData	item = ((PageHeader) page)->pd_linp[offset - 1];
		Size		start = item.lp_off;
		IndexTuple	tuple = (IndexTuple) (page + start);
		uint64		word;

		warm_cache_line(upcoming + offset * CACHE_LINE_BYTES % BLCKSZ);
		if (unlikely((item_bits(item) & shape_mask) != shape) ||
			unlikely(start - SizeOfPageHeaderData > room) || unlikely(tuple->t_info != info))
			break;
		word = first_key_word(page + start);
		if (unlikely(word == previous_word) && deduplicates &&
			same_key(tuple, (IndexTuple) (page + group[-1].tuple_start), model.key_bytes))
			break;
		previous_word = word;
		*group = (KeyGroup) {offset, start, model.key_bytes, model.entries};
	}
	return group - first - 1;
}

static pg_attribute_always_inline void
read_tuples(Relation index, const ScannedPage *scanned, bool deduplicates, Leaf *leaf)
{
	Page		page = scanned->page;
	const char *upcoming = page_to_warm(scanned);
	int			last_offset = PageGetMaxOffsetNumber(page);
	int			offset = P_FIRSTDATAKEY(btree_special(page));
	KeyGroup   *end = leaf->groups;
	IndexTuple	previous = NULL;
	int			previous_key_bytes = 0;
	int			all_entries = 0;
	int			all_bytes = 0;

	if (last_offset > MaxIndexTuplesPerPage)
		leafwatch_report_damage(index, scanned->block, "It has more line pointers than a page can use.");

	if (offset <= last_offset)
	{
		IndexTuple	tuple = btree_checked_tuple(index, scanned, offset);

		if (!(tuple->t_info & INDEX_ALT_TID_MASK) && !ItemIdIsDead(PageGetItemId(page, offset)) &&
			IndexTupleSize(tuple) >= sizeof(IndexTupleData) + sizeof(uint64))
		{
			previous_key_bytes = IndexTupleSize(tuple);
			*end = (KeyGroup) {offset, (char *) tuple - (char *) page, previous_key_bytes, 1};
			leaf->alike_groups = read_alike_tuples(scanned, last_offset, deduplicates, end);
			all_entries = leaf->alike_groups + 1;
			all_bytes = all_entries * (previous_key_bytes + sizeof(ItemIdData));
			offset += all_entries;
			end += all_entries;
			previous = group_tuple(leaf, end - 1);
		}
	}

	for (; offset <= last_offset; offset++)
	{
		IndexTuple	tuple = btree_checked_tuple(index, scanned, offset);
		int			tuple_bytes = IndexTupleSize(tuple);
		int			key_bytes = tuple_bytes;
		int			entries = 1;

		warm_cache_line(upcoming + offset * CACHE_LINE_BYTES % BLCKSZ);
		if (unlikely(tuple->t_info & INDEX_ALT_TID_MASK))
		{
			check_posting_list(index, scanned, tuple);
			key_bytes = BTreeTupleGetPostingOffset(tuple);
			entries = BTreeTupleGetNPosting(tuple);
		}
		all_entries += entries;
		all_bytes += tuple_bytes + sizeof(ItemIdData);

		if (unlikely(ItemIdIsDead(PageGetItemId(page, offset))))
		{
			leaf->killed[offset] = true;
			leaf->killed_entries += entries;
			leaf->killed_bytes += tuple_bytes + sizeof(ItemIdData);
		}
		else if (deduplicates && key_bytes == previous_key_bytes && same_key(tuple, previous, key_bytes))
			end[-1].entries += entries;
		else
		{
			*end++ = (KeyGroup) {offset, (char *) tuple - (char *) page, key_bytes, entries};
			previous = tuple;
			previous_key_bytes = key_bytes;
		}
	}

	/* This also bounds the entries, which readers rely on. */
	if (all_bytes > LEAF_CAPACITY_BYTES)
		leafwatch_report_damage(index, scanned->block, "Its tuples overlap.");
	leaf->entries = all_entries - leaf->killed_entries;
	leaf->tuple_bytes = all_bytes - leaf->killed_bytes;
	leaf->group_count = end - leaf->groups;
}

void
leafwatch_read_leaf(Relation index, const ScannedPage *scanned, bool deduplicates, Leaf *leaf)
{
	/* Inserts leave tuples in no order, so the processor cannot guess which part of the page comes next. */
	for (int at = ((PageHeader) scanned->page)->pd_upper; at < BLCKSZ; at += CACHE_LINE_BYTES)
		warm_cache_line((char *) scanned->page + at);

	leaf->page = scanned->page;
	leaf->block = scanned->block;
	memset(leaf->killed, 0, sizeof(leaf->killed));
	leaf->killed_entries = 0;
	leaf->killed_bytes = 0;
	leaf->alike_groups = 0;

	/* The constants give each case a loop of its own. */
	if (deduplicates)
		read_tuples(index, scanned, true, leaf);
	else
		read_tuples(index, scanned, false, leaf);

	leaf->last_group_continues = deduplicates && leaf->group_count > 0 &&
		!P_RIGHTMOST(btree_special(scanned->page)) && continues_past_high_key(index, scanned, leaf);
}

void
leafwatch_group_tids(const Leaf *leaf, const KeyGroup *group, int first, int count, ItemPointer tids)
{
	for (OffsetNumber offset = group->first_offset; count > 0; offset++)
	{
		ItemId		item = PageGetItemId(leaf->page, offset);
		IndexTuple	tuple = (IndexTuple) PageGetItem(leaf->page, item);
		bool		is_posting = BTreeTupleIsPosting(tuple);
		ItemPointer held = is_posting ? BTreeTupleGetPosting(tuple) : &tuple->t_tid;
		int			held_count = is_posting ? BTreeTupleGetNPosting(tuple) : 1;

		/*
		 * Not the line pointer's own mark: scans set that under a share lock,
		 * and a new one would make us run past the group.
		 */
		if (leaf->killed[offset])
			continue;
		for (; first < held_count && count > 0; first++, count--)
			*tids++ = held[first];
		first -= held_count;
	}
}

/* Steps through one key's columns, never past its end. */
typedef struct ColumnCursor
{
	IndexTuple	tuple;
	Size		key_bytes;
	Size		start;
	Size		end;			/* equal to start for a null */
} ColumnCursor;

static ColumnCursor
first_column(const Leaf *leaf, const KeyGroup *group)
{
	IndexTuple	tuple = group_tuple(leaf, group);

	return (ColumnCursor) {tuple, group->key_bytes, 0, IndexInfoFindDataOffset(tuple->t_info)};
}

/* False if the column would run past the key. */
static bool
next_column(ColumnCursor *cursor, Form_pg_attribute column, int position)
{
	char	   *base = (char *) cursor->tuple;
	Size		room;

	cursor->start = cursor->end;
	if (cursor->start > cursor->key_bytes)
		return false;
	if (IndexTupleHasNulls(cursor->tuple) && att_isnull(position, (uint8 *) base + sizeof(IndexTupleData)))
		return true;
	if (cursor->start == cursor->key_bytes)
		return false;

	cursor->start = att_align_pointer(cursor->start, column->attalign, column->attlen, base + cursor->start);
	if (cursor->start >= cursor->key_bytes)
		return false;
	room = cursor->key_bytes - cursor->start;

	if (column->attlen > 0)
		cursor->end = cursor->start + column->attlen;
	else if (column->attlen == -2)
		cursor->end = cursor->start + strnlen(base + cursor->start, room) + 1;
	else if (VARATT_IS_1B(base + cursor->start))
		cursor->end = cursor->start + VARSIZE_1B(base + cursor->start);
	else if (room >= VARHDRSZ && cursor->start % ALIGNOF_INT == 0)
		cursor->end = cursor->start + VARSIZE_4B(base + cursor->start);
	else
		return false;
	return cursor->end <= cursor->key_bytes;
}

int
leafwatch_pivot_bytes(Relation index, const Leaf *leaf, const KeyGroup *left, const KeyGroup *right)
{
	ColumnCursor before = first_column(leaf, left);
	ColumnCursor after = first_column(leaf, right);

	for (int position = 0; position < IndexRelationGetNumberOfKeyAttributes(index); position++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(index), position);

		if (!next_column(&before, column, position) || !next_column(&after, column, position))
			return right->key_bytes;
		if (before.end - before.start != after.end - after.start ||
			memcmp((char *) before.tuple + before.start, (char *) after.tuple + after.start,
				   after.end - after.start) != 0)
			return MAXALIGN(after.end);
	}

	/* Equal keys are told apart by a table address. */
	return MAXALIGN(after.end) + MAXALIGN(sizeof(ItemPointerData));
}
