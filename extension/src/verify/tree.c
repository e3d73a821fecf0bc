/*
 * tree.c
 *		A B-tree's pages and entries, checked before they are believed, and their order.
 */
#include "postgres.h"

#include "utils/datum.h"
#include "utils/rel.h"

#include "verify/guard.h"
#include "verify/tree.h"

static void
require(Tree *tree, const ScannedPage *page, bool holds, const char *detail)
{
	if (unlikely(!holds))
		leafwatch_report_damage(tree->file.rel, page->block, detail);
}

static BlockNumber
checked_link(Tree *tree, const ScannedPage *page, BlockNumber block)
{
	require(tree, page, block != BTREE_METAPAGE && leafwatch_has_block(&tree->file, block),
			"One of its links leads to no page of the tree.");
	return block;
}

/* Queries start at the fast root, so we do. */
static void
read_metapage(Tree *tree)
{
	PageCopy	copy;
	const ScannedPage *page = leafwatch_copy_page(&tree->file, BTREE_METAPAGE, &copy);
	BTMetaPageData *meta = BTPageGetMeta(page->page);

	leafwatch_check_special(tree->file.rel, page, sizeof(BTPageOpaqueData));
	require(tree, page, P_ISMETA(btree_special(page->page)) && meta->btm_magic == BTREE_MAGIC &&
			meta->btm_version >= BTREE_MIN_VERSION && meta->btm_version <= BTREE_VERSION,
			"It is not a B-tree metapage.");
	tree->orders_by_row = meta->btm_version > BTREE_NOVAC_VERSION;
	if (meta->btm_root == P_NONE)
		return;
	checked_link(tree, page, meta->btm_root);
	tree->root = checked_link(tree, page, meta->btm_fastroot);
	tree->root_level = meta->btm_fastlevel;
}

Tree *
leafwatch_open_tree(Relation index, bool streaming)
{
	Tree	   *tree = palloc0(sizeof(Tree));

	tree->file = leafwatch_open_file(index, streaming);
	tree->columns = leafwatch_columns(RelationGetDescr(index));
	tree->column_count = IndexRelationGetNumberOfAttributes(index);
	tree->key_count = IndexRelationGetNumberOfKeyAttributes(index);
	tree->memory = CurrentMemoryContext;
	for (int at = 0; at < tree->key_count; at++)
		tree->comparators[at] = index_getprocinfo(index, at + 1, BTORDER_PROC);
	read_metapage(tree);
	return tree;
}

BtreePageKind
leafwatch_tree_page_kind(Tree *tree, const ScannedPage *page)
{
	BtreePageKind kind = btree_page_kind(tree->file.rel, page);

	if (kind == PAGE_LEAF || kind == PAGE_INTERNAL)
	{
		BTPageOpaque special = btree_special(page->page);

		require(tree, page, !P_ISMETA(special) && (kind == PAGE_LEAF) == (special->btpo_level == 0),
				"Its flags do not agree with its level.");
		require(tree, page, last_item(page) + 1 >= first_keyed_item(page), "It lacks its high key or its first downlink.");
	}
	return kind;
}

void
leafwatch_check_linked_page(Tree *tree, const ScannedPage *page, uint32 level)
{
	BtreePageKind kind = leafwatch_tree_page_kind(tree, page);

	require(tree, page, kind != PAGE_ZEROED, "It is all zeros, but the tree links to it.");
	require(tree, page, kind == PAGE_DELETED || btree_special(page->page)->btpo_level == level,
			"It is not of the level that a link to it expects.");
}

BlockNumber
leafwatch_right_link(Tree *tree, const ScannedPage *page)
{
	return checked_link(tree, page, btree_special(page->page)->btpo_next);
}

static IndexTuple
tuple_at(Tree *tree, const ScannedPage *page, OffsetNumber item)
{
	ItemId		pointer = PageGetItemId(page->page, item);

	require(tree, page, (ItemIdIsNormal(pointer) || ItemIdIsDead(pointer)) &&
			ItemIdGetOffset(pointer) >= ((PageHeader) page->page)->pd_upper, "A line pointer does not match a tuple.");
	return btree_checked_tuple(tree->file.rel, page, item);
}

BlockNumber
leafwatch_downlink(Tree *tree, const ScannedPage *page, OffsetNumber item)
{
	return checked_link(tree, page, BTreeTupleGetDownLink(tuple_at(tree, page, item)));
}

/* These two fill in all of the entry but its values, and return where those end. */
static Size
frame_leaf_entry(Tree *tree, const ScannedPage *page, IndexTuple tuple, Entry *entry)
{
	Size		end = IndexTupleSize(tuple);

	require(tree, page, !BTreeTupleIsPivot(tuple), "A separator stands where an entry should.");
	entry->key.count = tree->column_count;
	entry->rows = &tuple->t_tid;
	entry->row_count = 1;
	if (BTreeTupleIsPosting(tuple))
	{
		end = BTreeTupleGetPostingOffset(tuple);
		entry->row_count = BTreeTupleGetNPosting(tuple);
		require(tree, page, entry->row_count > 1 && end >= sizeof(IndexTupleData) && end == MAXALIGN(end) &&
				end + MAXALIGN(entry->row_count * sizeof(ItemPointerData)) == IndexTupleSize(tuple),
				"A posting list does not fit its tuple.");
		entry->rows = BTreeTupleGetPosting(tuple);
	}
	return end;
}

/* Before version 4 a separator can be a plain copy of an entry. */
static Size
frame_separator(Tree *tree, const ScannedPage *page, IndexTuple tuple, Entry *entry)
{
	bool		marked = BTreeTupleIsPivot(tuple);

	entry->key.count = BTreeTupleGetNAtts(tuple, tree->file.rel);
	entry->rows = marked ? BTreeTupleGetHeapTID(tuple) : NULL;
	entry->row_count = entry->rows != NULL;
	require(tree, page, (marked || !tree->orders_by_row) && entry->key.count > 0 && entry->key.count <= tree->key_count,
			"A separator has the wrong number of columns.");
	return IndexTupleSize(tuple) - entry->row_count * sizeof(ItemPointerData);
}

void
leafwatch_read_entry(Tree *tree, const ScannedPage *page, OffsetNumber item, Entry *entry)
{
	IndexTuple	tuple = tuple_at(tree, page, item);
	bool		separates = !P_ISLEAF(btree_special(page->page)) || item < first_keyed_item(page);
	Bytes		bytes = {(char *) tuple, IndexInfoFindDataOffset(tuple->t_info)};
	uint8	   *present = IndexTupleHasNulls(tuple) ? (uint8 *) (tuple + 1) : NULL;
	Field	   *values = entry->key.values;

	bytes.end = separates ? frame_separator(tree, page, tuple, entry) : frame_leaf_entry(tree, page, tuple, entry);
	require(tree, page, bytes.at <= bytes.end && leafwatch_take_values(&bytes, tree->columns, entry->key.count, present, values) &&
			(separates || MAXALIGN(bytes.at) == bytes.end), "The values of a tuple do not fit its size.");

	for (int at = 0; at < entry->key.count; at++)
	{
		if (values[at].null || tree->columns[at].by_value)
			continue;
		leafwatch_begin_blame(tree->file.rel, page->block);
		require(tree, page, leafwatch_open_value(&tree->columns[at], &values[at].datum), "A value is malformed.");
		leafwatch_end_blame();
	}
}

int
leafwatch_count_entries(Tree *tree, const ScannedPage *leaf)
{
	Entry		entry;
	int			count = 0;

	for (OffsetNumber item = first_keyed_item(leaf); item <= last_item(leaf); item++)
	{
		frame_leaf_entry(tree, leaf, tuple_at(tree, leaf, item), &entry);
		count += entry.row_count;
	}
	return count;
}

bool
leafwatch_leaf_lists_row(Tree *tree, const ScannedPage *leaf, ItemPointer row)
{
	Entry		entry;

	for (OffsetNumber item = first_keyed_item(leaf); item <= last_item(leaf); item++)
	{
		frame_leaf_entry(tree, leaf, tuple_at(tree, leaf, item), &entry);
		for (int at = 0; at < entry.row_count; at++)
		{
			if (memcmp(&entry.rows[at], row, sizeof(ItemPointerData)) == 0)
				return true;
		}
	}
	return false;
}

static int
compare_values(Tree *tree, int column, Field one, Field other)
{
	Relation	index = tree->file.rel;
	int32		order;

	if (one.null || other.null)
		return index->rd_indoption[column] & INDOPTION_NULLS_FIRST ? other.null - one.null : one.null - other.null;
	order = DatumGetInt32(FunctionCall2Coll(tree->comparators[column], index->rd_indcollation[column], one.datum, other.datum));
	if (index->rd_indoption[column] & INDOPTION_DESC)
		INVERT_COMPARE_RESULT(order);
	return order;
}

int
leafwatch_compare_keys(Tree *tree, const Key *one, const Key *other)
{
	for (int at = 0; at < tree->key_count; at++)
	{
		int			order;

		if (at == one->count || at == other->count)
			return one->count - other->count;
		if ((order = compare_values(tree, at, one->values[at], other->values[at])) != 0)
			return order;
	}
	return 0;
}

int
leafwatch_compare_places(Tree *tree, const Key *one, ItemPointer one_row, const Key *other, ItemPointer other_row)
{
	int			order = leafwatch_compare_keys(tree, one, other);

	if (order != 0 || !tree->orders_by_row)
		return order;
	if (one_row == NULL || other_row == NULL)
		return (one_row != NULL) - (other_row != NULL);
	return ItemPointerCompare(one_row, other_row);
}

Key *
leafwatch_copy_key(Tree *tree, const Key *key, MemoryContext memory)
{
	MemoryContext before = MemoryContextSwitchTo(memory);
	Size		size = offsetof(Key, values) + key->count * sizeof(Field);
	Key		   *copy = memcpy(palloc(size), key, size);

	for (int at = 0; at < key->count; at++)
	{
		if (!key->values[at].null)
			copy->values[at].datum = datumCopy(key->values[at].datum, tree->columns[at].by_value, tree->columns[at].length);
	}
	MemoryContextSwitchTo(before);
	return copy;
}
