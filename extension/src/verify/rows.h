/*
 * rows.h
 *		Reads a table's rows from copies of its pages, and writes nothing.
 */
#ifndef LEAFWATCH_VERIFY_ROWS_H
#define LEAFWATCH_VERIFY_ROWS_H

#include "utils/snapshot.h"

#include "verify/tree.h"

/* versions.c */

/* How many line pointers the page has.  Raises an error unless it is a table's page. */
extern int	leafwatch_count_slots(Relation table, const ScannedPage *page);

/* Whether an index entry may point at the slot: it is in use, and not by a heap-only tuple. */
extern bool leafwatch_starts_chain(Relation table, const ScannedPage *page, OffsetNumber slot);

/* Follows the HOT chain that starts at the slot.  InvalidOffsetNumber if none does, or no version is visible. */
extern OffsetNumber leafwatch_visible_version(Relation table, const ScannedPage *page, OffsetNumber slot, Snapshot snapshot);

/* toast.c */

typedef struct Toast
{
	Oid			table_oid;
	MemoryContext memory;
	Tree	   *tree;			/* NULL until the first fetch */
	PageFile	file;
	Column	   *columns;
} Toast;

/* The value, which may be compressed.  NULL if it is not there in full. */
extern struct varlena *leafwatch_fetch_toasted(Toast *toast, struct varlena *pointer);

extern void leafwatch_close_toast(Toast *toast);

/* row_keys.c */

typedef struct RowKeys RowKeys;

/* This already runs the index's functions, where their arguments are constant. */
extern RowKeys *leafwatch_begin_row_keys(Relation table, Tree *tree);

/* Whether the version in the slot satisfies the index's predicate, if there is one. */
extern bool leafwatch_is_indexed(RowKeys *keys, const ScannedPage *page, OffsetNumber slot);

/* The same, and if it does, gives its key with the INCLUDE columns.  The key lasts until the next call of either. */
extern bool leafwatch_row_key(RowKeys *keys, const ScannedPage *page, OffsetNumber slot, Key *key);

extern void leafwatch_end_row_keys(RowKeys *keys);

#endif							/* LEAFWATCH_VERIFY_ROWS_H */
