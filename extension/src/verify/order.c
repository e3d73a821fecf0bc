/*
 * order.c
 *		Checks the order of a page's entries, and that its right sibling carries it on.
 */
#include "postgres.h"

#include "verify/check.h"

/* Before version 4, equal keys are in no order. */
static bool
precedes(Tree *tree, const Entry *one, const Entry *other, bool may_equal)
{
	int			order = leafwatch_compare_places(tree, &one->key, last_row(one), &other->key, first_row(other));

	return order < 0 || (order == 0 && (may_equal || !tree->orders_by_row));
}

static bool
has_rows_in_order(const Entry *entry)
{
	for (int at = 1; at < entry->row_count; at++)
	{
		if (ItemPointerCompare(&entry->rows[at - 1], &entry->rows[at]) >= 0)
			return false;
	}
	return true;
}

static void
add_disorder(Check *check, BlockNumber block, OffsetNumber item)
{
	leafwatch_add_fault(&check->faults, FAULT_OUT_OF_ORDER, (Place) {block, item}, NOWHERE);
}

/* A leaf's high key can be a copy of its last entry.  last is NULL on a page without keys. */
static void
check_high_key(Check *check, const ScannedPage *page, const Entry *last)
{
	Tree	   *tree = check->tree;
	bool		is_leaf = P_ISLEAF(btree_special(page->page));
	Probe		sibling = {.target.block = leafwatch_right_link(tree, page),.origin = {page->block, P_HIKEY}};
	Entry		high;

	leafwatch_read_entry(tree, page, P_HIKEY, &high);
	if (last != NULL && !precedes(tree, last, &high, is_leaf))
		add_disorder(check, page->block, last_item(page));
	if (is_leaf)
	{
		sibling.high_row = high.row_count > 0 ? *high.rows : (ItemPointerData) {0};
		sibling.key = leafwatch_copy_key(tree, &high.key, check->probe_memory);
		leafwatch_queue_probe(check, &check->right_siblings, sibling);
	}
}

bool
leafwatch_check_order(Check *check, const ScannedPage *page)
{
	int64		faults_before = check->faults.total;
	Entry		entries[2];
	Entry	   *previous = NULL;

	for (OffsetNumber item = first_keyed_item(page); item <= last_item(page); item++)
	{
		Entry	   *entry = &entries[item % 2];

		leafwatch_read_entry(check->tree, page, item, entry);
		if (!has_rows_in_order(entry) || (previous != NULL && !precedes(check->tree, previous, entry, false)))
			add_disorder(check, page->block, item);
		previous = entry;
	}
	if (!P_RIGHTMOST(btree_special(page->page)))
		check_high_key(check, page, previous);
	return check->faults.total == faults_before;
}

/* An empty leaf is judged by its own high key.  False if it has not even that. */
static bool
read_lowest(Tree *tree, const ScannedPage *leaf, Entry *lowest)
{
	if (last_item(leaf) == 0)
		return false;
	leafwatch_read_entry(tree, leaf, Min(first_keyed_item(leaf), last_item(leaf)), lowest);
	return true;
}

/*
 * A split or a deletion can come between any two reads.  Both change the left
 * page's link or its high key, or take it out of the tree.  So the right page
 * is judged only if the left one is the same before and after it is read.
 */
static void
check_pair_again(Check *check, BlockNumber left_block)
{
	Tree	   *tree = check->tree;
	PageCopy	copies[3];
	const ScannedPage *left = leafwatch_copy_page(&tree->file, left_block, &copies[0]);
	const ScannedPage *right;
	const ScannedPage *later;
	Entry		high,
				later_high,
				lowest;

	if (leafwatch_tree_page_kind(tree, left) != PAGE_LEAF || P_RIGHTMOST(btree_special(left->page)))
		return;
	right = leafwatch_copy_page(&tree->file, leafwatch_right_link(tree, left), &copies[1]);
	later = leafwatch_copy_page(&tree->file, left_block, &copies[2]);
	leafwatch_check_linked_page(tree, right, 0);
	if (leafwatch_tree_page_kind(tree, later) != PAGE_LEAF || btree_special(later->page)->btpo_next != right->block)
		return;
	leafwatch_read_entry(tree, left, P_HIKEY, &high);
	leafwatch_read_entry(tree, later, P_HIKEY, &later_high);
	if (leafwatch_compare_places(tree, &high.key, first_row(&high), &later_high.key, first_row(&later_high)) != 0)
		return;

	if (P_ISDELETED(btree_special(right->page)) || btree_special(right->page)->btpo_prev != left_block)
		leafwatch_add_fault(&check->faults, FAULT_BROKEN_LINK, (Place) {left_block, P_HIKEY}, NOWHERE);
	else if (!P_IGNORE(btree_special(right->page)) && read_lowest(tree, right, &lowest) && !precedes(tree, &high, &lowest, false))
		add_disorder(check, left_block, P_HIKEY);
}

void
leafwatch_check_sibling(Check *check, const Probe *probe, const ScannedPage *right)
{
	ItemPointerData high_row = probe->high_row;
	Entry		lowest;

	leafwatch_check_linked_page(check->tree, right, 0);
	if (P_IGNORE(btree_special(right->page)) || btree_special(right->page)->btpo_prev != probe->origin.block ||
		(read_lowest(check->tree, right, &lowest) &&
		 leafwatch_compare_places(check->tree, probe->key, &high_row, &lowest.key, first_row(&lowest)) >= 0))
		check_pair_again(check, probe->origin.block);
}
