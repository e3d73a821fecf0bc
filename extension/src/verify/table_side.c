/*
 * table_side.c
 *		Checks that a search finds each row, and no other with its unique key.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/visibilitymap.h"
#include "executor/instrument.h"
#include "storage/freespace.h"
#include "utils/rel.h"

#include "compat.h"
#include "verify/check.h"
#include "verify/rows.h"
#include "verify/search.h"

/* An entry points at the start of a HOT chain, and has the key of each version in it. */
typedef struct IndexedRow
{
	OffsetNumber start;
	OffsetNumber version;
} IndexedRow;

static int
list_rows(Check *check, const ScannedPage *page, IndexedRow *rows)
{
	int			slots = leafwatch_count_slots(check->table.rel, page);
	int			count = 0;

	for (OffsetNumber slot = FirstOffsetNumber; slot <= slots; slot++)
	{
		OffsetNumber version = leafwatch_visible_version(check->table.rel, page, slot, check->snapshot);

		if (version != InvalidOffsetNumber && leafwatch_is_indexed(check->row_keys, page, version))
			rows[count++] = (IndexedRow) {slot, version};
	}
	return count;
}

static bool
must_be_unique(Check *check, const Key *key)
{
	if (!check->checks_uniqueness)
		return false;
	for (int at = 0; at < check->tree->key_count; at++)
	{
		if (key->values[at].null)
			return INDEX_NULLS_NOT_DISTINCT(check->tree->file.rel);
	}
	return true;
}

/* The entry is not taken at its word: one that points at the wrong row is another kind of fault. */
static bool
is_visible_with_key(Check *check, Place row, const Key *key)
{
	PageCopy	copy;
	const ScannedPage *page;
	OffsetNumber version;
	Key			found;

	if (!leafwatch_has_block(&check->table, row.block))
		return false;
	page = leafwatch_copy_page(&check->table, row.block, &copy);
	version = leafwatch_visible_version(check->table.rel, page, row.item, check->snapshot);
	return version != InvalidOffsetNumber && leafwatch_row_key(check->row_keys, page, version, &found) &&
		leafwatch_compare_keys(check->tree, key, &found) == 0;
}

static void
check_uniqueness(Check *check, const Probe *probe, const ScannedPage *leaf)
{
	ItemPointerData row = pointer_to(probe->origin);
	Cursor		cursor;

	leafwatch_seek_key(&cursor, check->tree, probe->key, leaf);
	while (leafwatch_next_entry(&cursor))
	{
		for (int at = 0; at < cursor.entry.row_count; at++)
		{
			ItemPointer other = &cursor.entry.rows[at];

			if (ItemPointerCompare(other, &row) != 0 && is_visible_with_key(check, place_of(other), probe->key))
			{
				leafwatch_add_fault(&check->faults, FAULT_DUPLICATE, (Place) {cursor.leaf->block, cursor.item}, probe->origin);
				return;
			}
		}
	}
}

static void
check_row(Check *check, const Probe *probe, const ScannedPage *leaf)
{
	ItemPointerData row = pointer_to(probe->origin);
	Cursor		cursor;
	SearchResult result = leafwatch_find_entry(&cursor, check->tree, probe->key, &row, leaf);

	if (result == SEARCH_NOT_FOUND)
		leafwatch_add_fault(&check->faults, FAULT_MISSING, NOWHERE, probe->origin);
	check->skipped_rows += result == SEARCH_GAVE_UP;
	if (must_be_unique(check, probe->key))
		check_uniqueness(check, probe, leaf);

	/* Rows lead to leaves in proportion to their entries, so they show the few full ones that a sample of pages can miss. */
	if (!check->rows.exhaustive)
		check->entries.fullest = Max(check->entries.fullest, check->entries.count_units(check, leaf));
}

static void
check_page(Check *check, const ScannedPage *page)
{
	IndexedRow	rows[MaxHeapTuplesPerPage];
	Picker		picker = leafwatch_begin_picking(check, &check->rows, list_rows(check, page, rows));

	check->rows.visible += picker.wanted;
	for (int at = 0; picker.wanted > 0; at++)
	{
		Probe		probe = {.origin = {page->block, rows[at].start}};
		ItemPointerData row = pointer_to(probe.origin);
		Key			key;

		if (!pick(&picker) || !leafwatch_row_key(check->row_keys, page, rows[at].version, &key))
			continue;
		probe.key = leafwatch_copy_key(check->tree, &key, check->probe_memory);
		probe.target.block = leafwatch_leaf_for(check->tree, &key, &row);
		if (probe.target.block == P_NONE)
			leafwatch_add_fault(&check->faults, FAULT_MISSING, NOWHERE, probe.origin);
		else
			leafwatch_queue_probe(check, &check->leaves_of_rows, probe);
	}
}

static int
count_rows(Check *check, const ScannedPage *page)
{
	IndexedRow	rows[MaxHeapTuplesPerPage];

	return list_rows(check, page, rows);
}

/* The free space map alone can be out of date, but VACUUM corrects it when it marks a page, and any write clears the mark. */
static bool
is_known_empty(Check *check, BlockNumber block)
{
	int64		hits_before = pgBufferUsage.shared_blks_hit;
	bool		empty = VM_ALL_VISIBLE(check->table.rel, block, &check->visibility_map) &&
		GetRecordedFreeSpace(check->table.rel, block) >= MaxHeapTupleSize;

	check->map_hits += pgBufferUsage.shared_blks_hit - hits_before;
	return empty;
}

void
leafwatch_set_up_table_side(Check *check)
{
	check->rows = (Side) {&check->table, count_rows, check_page, is_known_empty};
	check->leaves_of_rows = (ProbeQueue) {&check->tree->file, check_row};
}
