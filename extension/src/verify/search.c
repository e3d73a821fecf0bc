/*
 * search.c
 *		Finds a key from the root, as an index scan would, without counting as one.
 *
 * A copy of a page may be as old as our snapshot.  Entries only ever move to
 * the right, and a deleted page keeps its link for as long as the snapshot
 * lives, so an old copy costs at most some steps to the right.  On a standby,
 * replay cancels us before it recycles such a page.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "verify/search.h"

/* Before version 4, one row's entry can be anywhere among those of its key. */
#define MAX_PAGES_OF_EQUAL_KEYS 50

/* Sorts before every row, but after a separator that has none. */
static ItemPointerData before_all_rows;

static int
compare_with_item(Tree *tree, const Key *key, ItemPointer row, const ScannedPage *page, OffsetNumber item)
{
	Entry		entry;

	leafwatch_read_entry(tree, page, item, &entry);
	return leafwatch_compare_places(tree, key, row, &entry.key, last_row(&entry));
}

static OffsetNumber
first_item_not_below(Tree *tree, const Key *key, ItemPointer row, const ScannedPage *page)
{
	OffsetNumber low = first_keyed_item(page);
	OffsetNumber high = last_item(page) + 1;

	while (low < high)
	{
		OffsetNumber middle = (low + high) / 2;

		if (compare_with_item(tree, key, row, page, middle) > 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool
lies_to_the_right(Tree *tree, const Key *key, ItemPointer row, const ScannedPage *page)
{
	BTPageOpaque special = btree_special(page->page);

	return P_IGNORE(special) || (!P_RIGHTMOST(special) && compare_with_item(tree, key, row, page, P_HIKEY) > 0);
}

/* A walk that takes more steps than the file has pages has met one of them twice. */
static BlockNumber
step_right(Tree *tree, const ScannedPage *page, BlockNumber *steps)
{
	CHECK_FOR_INTERRUPTS();
	if (!leafwatch_has_block(&tree->file, ++*steps))
		leafwatch_report_damage(tree->file.rel, page->block, "The links to the right run in a circle.");
	return leafwatch_right_link(tree, page);
}

static const ScannedPage *
upper_page(Tree *tree, BlockNumber block, uint32 level)
{
	PageCopy  **slot = &tree->upper_pages[block % CACHED_UPPER_PAGES];

	if (*slot == NULL)
		*slot = MemoryContextAllocZero(tree->memory, sizeof(PageCopy));
	if ((*slot)->scanned.block != block)
		leafwatch_copy_page(&tree->file, block, *slot);
	leafwatch_check_linked_page(tree, &(*slot)->scanned, level);
	return &(*slot)->scanned;
}

BlockNumber
leafwatch_leaf_for(Tree *tree, const Key *key, ItemPointer row)
{
	BlockNumber block = tree->root;
	BlockNumber steps = 0;

	for (uint32 level = tree->root_level; level > 0;)
	{
		const ScannedPage *page = upper_page(tree, block, level);

		if (lies_to_the_right(tree, key, row, page))
			block = step_right(tree, page, &steps);
		else
		{
			block = leafwatch_downlink(tree, page, first_item_not_below(tree, key, row, page) - 1);
			level--;
		}
	}
	return block;
}

static void
enter_leaf(Cursor *cursor, BlockNumber block)
{
	cursor->leaf = leafwatch_copy_page(&cursor->tree->file, block, &cursor->copy);
	leafwatch_check_linked_page(cursor->tree, cursor->leaf, 0);
}

static void
seek(Cursor *cursor, Tree *tree, const Key *key, ItemPointer row, const ScannedPage *leaf)
{
	cursor->tree = tree;
	cursor->key = key;
	cursor->leaf = leaf;
	cursor->steps = 0;
	if (leaf != NULL)
		leafwatch_check_linked_page(tree, leaf, 0);
	else if (tree->root != P_NONE)
		enter_leaf(cursor, leafwatch_leaf_for(tree, key, row));
	else
		return;

	while (lies_to_the_right(tree, key, row, cursor->leaf))
		enter_leaf(cursor, step_right(tree, cursor->leaf, &cursor->steps));
	cursor->item = first_item_not_below(tree, key, row, cursor->leaf) - 1;
}

void
leafwatch_seek_key(Cursor *cursor, Tree *tree, const Key *key, const ScannedPage *leaf)
{
	seek(cursor, tree, key, &before_all_rows, leaf);

	/* With no lower key on the given leaf, the key may begin further left. */
	if (leaf != NULL && (cursor->leaf != leaf || cursor->item < first_keyed_item(leaf)))
		seek(cursor, tree, key, &before_all_rows, NULL);
}

/* False if the high key shows that no later leaf has the key. */
static bool
enter_next_leaf(Cursor *cursor)
{
	Tree	   *tree = cursor->tree;

	if (P_RIGHTMOST(btree_special(cursor->leaf->page)))
		return false;
	leafwatch_read_entry(tree, cursor->leaf, P_HIKEY, &cursor->entry);
	if (leafwatch_compare_keys(tree, cursor->key, &cursor->entry.key) < 0)
		return false;
	do
		enter_leaf(cursor, step_right(tree, cursor->leaf, &cursor->steps));
	while (P_IGNORE(btree_special(cursor->leaf->page)));

	/* If the leaf that we left has been deleted since, lower keys can have come here. */
	cursor->item = first_item_not_below(tree, cursor->key, &before_all_rows, cursor->leaf) - 1;
	return true;
}

/* A standby ignores the marks, which were made for the primary's snapshots. */
static bool
is_skipped_as_dead(const Cursor *cursor)
{
	return ItemIdIsDead(PageGetItemId(cursor->leaf->page, cursor->item)) && !TransactionStartedDuringRecovery();
}

bool
leafwatch_next_entry(Cursor *cursor)
{
	if (cursor->leaf == NULL)
		return false;
	do
	{
		while (cursor->item >= last_item(cursor->leaf))
		{
			if (!enter_next_leaf(cursor))
				return false;
		}
		leafwatch_read_entry(cursor->tree, cursor->leaf, ++cursor->item, &cursor->entry);
		if (leafwatch_compare_keys(cursor->tree, cursor->key, &cursor->entry.key) != 0)
			return false;
	} while (is_skipped_as_dead(cursor));
	return true;
}

SearchResult
leafwatch_find_entry(Cursor *cursor, Tree *tree, const Key *key, ItemPointer row, const ScannedPage *leaf)
{
	seek(cursor, tree, key, row, leaf);
	while (leafwatch_next_entry(cursor))
	{
		for (int at = 0; at < cursor->entry.row_count; at++)
		{
			if (ItemPointerCompare(&cursor->entry.rows[at], row) == 0)
				return SEARCH_FOUND;
		}
		if (tree->orders_by_row)
			break;
		if (cursor->steps > MAX_PAGES_OF_EQUAL_KEYS)
			return SEARCH_GAVE_UP;
	}
	return SEARCH_NOT_FOUND;
}
