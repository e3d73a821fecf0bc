/*
 * index_side.c
 *		Checks that entries point at rows that have their keys, and that a search reaches them.
 */
#include "postgres.h"

#include "utils/datum.h"
#include "utils/rel.h"

#include "verify/check.h"
#include "verify/rows.h"
#include "verify/search.h"

/* Without a limit, a long run of busy pages that link backwards would be read again for each piece. */
#define MAX_FOLLOWED_SPLITS 64

/*
 * VACUUM removes an entry before it frees the slot, so while the leaf is
 * locked, an entry on it cannot point at a free one.  A unique insert takes
 * the two locks in the same order.
 */
static bool
dangles_from(Check *check, BlockNumber block, Place target, bool *listed)
{
	Tree	   *tree = check->tree;
	ItemPointerData row = pointer_to(target);
	PageCopy	copies[2];
	const ScannedPage *leaf = leafwatch_hold_page(&tree->file, block, &copies[0]);
	bool		dangles;

	*listed = leafwatch_tree_page_kind(tree, leaf) == PAGE_LEAF && leafwatch_leaf_lists_row(tree, leaf, &row);
	dangles = *listed && (!leafwatch_has_block(&check->table, target.block) ||
						  !leafwatch_starts_chain(check->table.rel, leafwatch_copy_page(&check->table, target.block, &copies[1]), target.item));
	leafwatch_scan_release(tree->file.scanner);
	return dangles;
}

/* An entry that has left its leaf was removed by VACUUM, or moved by a split. */
static void
check_dangling(Check *check, const Probe *probe)
{
	ItemPointerData row = pointer_to(probe->target);
	Place		entry = probe->origin;
	Cursor		cursor;
	bool		listed;
	bool		dangles = dangles_from(check, entry.block, probe->target, &listed);

	if (!listed && leafwatch_find_entry(&cursor, check->tree, probe->key, &row, NULL) == SEARCH_FOUND)
	{
		entry = (Place) {cursor.leaf->block, cursor.item};
		dangles = dangles_from(check, entry.block, probe->target, &listed);
	}
	if (dangles)
		leafwatch_add_fault(&check->faults, FAULT_DANGLING, entry, probe->target);
}

/* Equal keys can differ in their bytes.  An INCLUDE column may have no equality but that of its bytes. */
static bool
is_same_entry(Tree *tree, const Key *one, const Key *other)
{
	for (int at = tree->key_count; at < tree->column_count; at++)
	{
		Field		a = one->values[at];
		Field		b = other->values[at];

		if (a.null != b.null || (!a.null && !datum_image_eq(a.datum, b.datum, tree->columns[at].by_value, tree->columns[at].length)))
			return false;
	}
	return leafwatch_compare_keys(tree, one, other) == 0;
}

static void
check_entry(Check *check, const Probe *probe, const ScannedPage *page)
{
	OffsetNumber version = leafwatch_visible_version(check->table.rel, page, probe->target.item, check->snapshot);
	ItemPointerData row = pointer_to(probe->target);
	Cursor		cursor;
	Key			key;

	if (version == InvalidOffsetNumber)
	{
		if (!leafwatch_starts_chain(check->table.rel, page, probe->target.item))
			check_dangling(check, probe);
		return;
	}
	check->entries.visible++;
	if (!leafwatch_row_key(check->row_keys, page, version, &key) || !is_same_entry(check->tree, probe->key, &key))
		leafwatch_add_fault(&check->faults, FAULT_WRONG_ROW, probe->origin, probe->target);
	else if (!probe->routed && leafwatch_find_entry(&cursor, check->tree, probe->key, &row, NULL) == SEARCH_NOT_FOUND)
		leafwatch_add_fault(&check->faults, FAULT_UNREACHABLE, probe->origin, probe->target);
}

/* If the upper levels lead here for both ends of a leaf that is in order, they do for all between. */
static bool
is_routed(Tree *tree, const ScannedPage *leaf)
{
	Entry		first,
				last;

	leafwatch_read_entry(tree, leaf, first_keyed_item(leaf), &first);
	leafwatch_read_entry(tree, leaf, last_item(leaf), &last);
	return leafwatch_leaf_for(tree, &first.key, first_row(&first)) == leaf->block &&
		leafwatch_leaf_for(tree, &last.key, last_row(&last)) == leaf->block;
}

static void
queue_entries(Check *check, const ScannedPage *leaf, bool in_order)
{
	Tree	   *tree = check->tree;
	Picker		picker = leafwatch_begin_picking(check, &check->entries, leafwatch_count_entries(tree, leaf));
	bool		routed = picker.wanted > 0 && in_order && is_routed(tree, leaf);

	check->ordered_entries += picker.left;
	for (OffsetNumber item = first_keyed_item(leaf); picker.wanted > 0; item++)
	{
		Probe		probe = {.origin = {leaf->block, item},.routed = routed};
		Entry		entry;

		leafwatch_read_entry(tree, leaf, item, &entry);
		for (int at = 0; at < entry.row_count; at++)
		{
			if (!pick(&picker))
				continue;
			if (probe.key == NULL)
				probe.key = leafwatch_copy_key(tree, &entry.key, check->probe_memory);
			probe.target = place_of(&entry.rows[at]);
			if (leafwatch_has_block(&check->table, probe.target.block))
				leafwatch_queue_probe(check, &check->rows_of_entries, probe);
			else
				check_dangling(check, &probe);
		}
	}
}

static BtreePageKind
check_one_page(Check *check, const ScannedPage *page)
{
	BtreePageKind kind = leafwatch_tree_page_kind(check->tree, page);

	if (kind == PAGE_LEAF)
		queue_entries(check, page, leafwatch_check_order(check, page));
	else if (kind == PAGE_INTERNAL)
	{
		leafwatch_check_order(check, page);
		for (OffsetNumber item = first_keyed_item(page) - 1; item <= last_item(page); item++)
			leafwatch_downlink(check->tree, page, item);
	}
	return kind;
}

/* The pages of an unlogged index do not say when they changed. */
static bool
has_changed(Check *check, const ScannedPage *page)
{
	return !RelationIsPermanent(check->tree->file.rel) || PageGetLSN(page->page) > check->changed_since;
}

/* Whether the scan, now at position, may never read what the page's right sibling holds now. */
static bool
may_have_split_away(Check *check, const ScannedPage *page, BlockNumber position)
{
	BlockNumber right = btree_special(page->page)->btpo_next;

	return right != P_NONE && (right < position || right >= check->planned_pages) && has_changed(check, page) &&
		leafwatch_has_block(&check->tree->file, right) && !bms_is_member(right, check->checked_leaves);
}

static void
note_checked(Check *check, BlockNumber leaf)
{
	MemoryContext before = MemoryContextSwitchTo(check->tree->memory);

	check->checked_leaves = bms_add_member(check->checked_leaves, leaf);
	MemoryContextSwitchTo(before);
}

/*
 * A split can move entries that we have not read to a recycled page behind us,
 * or to a new one past the end.  The page that they left links to it, even if
 * it has been emptied and deleted since.
 */
static void
follow_splits(Check *check, const ScannedPage *page)
{
	BlockNumber position = page->block;
	PageCopy	copy;

	for (int steps = 0; steps < MAX_FOLLOWED_SPLITS && may_have_split_away(check, page, position); steps++)
	{
		BtreePageKind kind;

		page = leafwatch_copy_page(&check->tree->file, btree_special(page->page)->btpo_next, &copy);
		kind = leafwatch_tree_page_kind(check->tree, page);
		if (kind == PAGE_ZEROED || kind == PAGE_INTERNAL || !has_changed(check, page))
			return;
		if (check_one_page(check, page) == PAGE_LEAF)
			note_checked(check, page->block);
	}
}

static void
check_page(Check *check, const ScannedPage *page)
{
	BtreePageKind kind = check_one_page(check, page);

	if (!check->entries.exhaustive || kind == PAGE_ZEROED || kind == PAGE_INTERNAL)
		return;
	if (kind == PAGE_LEAF)
		note_checked(check, page->block);
	follow_splits(check, page);
}

static int
count_entries(Check *check, const ScannedPage *page)
{
	return leafwatch_tree_page_kind(check->tree, page) == PAGE_LEAF ? leafwatch_count_entries(check->tree, page) : 0;
}

void
leafwatch_set_up_index_side(Check *check)
{
	check->entries = (Side) {&check->tree->file, count_entries, check_page};
	check->rows_of_entries = (ProbeQueue) {&check->table, check_entry};
	check->right_siblings = (ProbeQueue) {&check->tree->file, leafwatch_check_sibling};
	check->planned_pages = check->tree->file.pages;
}
