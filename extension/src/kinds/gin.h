/*
 * gin.h
 *		What the reader of GIN pages tells the model of a build.
 *
 * A key's row pointers are stored as the gaps between them, in the key's own
 * entry if they fit, and otherwise in a posting tree.
 */
#ifndef LEAFWATCH_GIN_H
#define LEAFWATCH_GIN_H

#include "access/ginblock.h"
#include "access/itup.h"
#include "utils/hsearch.h"

#include "kinds/kind.h"

#define LIST_HEADER_BYTES offsetof(GinPostingList, bytes)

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

/* gin_lists.c */
extern uint64 leafwatch_gin_row_number(const ItemPointerData *row);
extern int leafwatch_gin_varbyte_bytes(uint64 gap);
extern int leafwatch_gin_gap_bytes_of(const ItemPointerData *rows, int count);
extern int leafwatch_gin_decode_leaf(Relation index, const ScannedPage *scanned, ItemPointerData *rows);
extern int leafwatch_gin_decode_list(Relation index, const ScannedPage *scanned, IndexTuple tuple, ItemPointerData *rows);

/* gin_build.c */
extern double leafwatch_gin_entry_room(double key_bytes, double tuple_bytes);
extern double leafwatch_gin_list_room(double key_bytes, double gap_bytes);
extern double leafwatch_gin_group_room(int group, double key_bytes, double gap_bytes);
extern double leafwatch_gin_key_room(double key_bytes, double gap_bytes);
extern double leafwatch_gin_surviving_bytes(const Entry *entry, uint32 alive, int checked_rows);
extern Prediction leafwatch_gin_predict(Relation index, void *state, const IndexTotals *totals);

#endif							/* LEAFWATCH_GIN_H */
