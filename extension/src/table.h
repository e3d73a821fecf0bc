/*
 * table.h
 *		Tells which tuples and index entries belong to dead rows, and writes nothing.
 *
 * A row is dead once its insert has aborted, or its delete or update has
 * committed, even if an old snapshot still keeps VACUUM from removing it.
 */
#ifndef LEAFWATCH_TABLE_H
#define LEAFWATCH_TABLE_H

#include "access/htup.h"
#include "storage/itemptr.h"

#include "scanner.h"

typedef enum RowVerdict
{
	ROW_UNJUDGED,
	ROW_LIVE,
	ROW_DEAD,
} RowVerdict;

typedef struct RowCheck
{
	BlockNumber block;
	OffsetNumber offset;
	uint8		verdict;
	uint32		owner;			/* the caller's own */
} RowCheck;

typedef struct TableReader
{
	Relation	table;
	bool		streaming;
	PageScanner *scanner;		/* NULL until the first read */
	BlockNumber current_block;
	int64		pages_visited;
} TableReader;

static inline RowCheck
row_check(ItemPointer tid, uint32 owner)
{
	return (RowCheck) {ItemPointerGetBlockNumberNoCheck(tid), ItemPointerGetOffsetNumberNoCheck(tid),
	ROW_UNJUDGED, owner};
}

/* False for a table access method whose pages we cannot read. */
extern bool leafwatch_can_judge(Relation table);

/* The tuple of a normal line pointer.  Raises an error unless it lies within the page. */
extern HeapTupleHeader leafwatch_tuple_at(Relation table, const ScannedPage *scanned, ItemId item);

/* The tuple's page must be locked. */
extern bool leafwatch_is_live(HeapTupleHeader tuple);

extern void leafwatch_report_table_damage(Relation table, BlockNumber block, const char *detail);

/* An error context callback, which names the current block of a TableReader. */
extern void leafwatch_name_page(void *argument);

/* True only if every page is all-visible and the visibility map is small enough to tell quickly. */
extern bool leafwatch_is_all_visible(Relation table);

/* Sorts the checks by block, and judges those that need no page of the table. */
extern void leafwatch_judge_by_map(TableReader *reader, RowCheck *checks, int count);

/* After that: how many pages the rest would take. */
extern int	leafwatch_pages_to_judge(const RowCheck *checks, int count);

/* After that: judges the rest. */
extern void leafwatch_judge_by_pages(TableReader *reader, RowCheck *checks, int count);

/* Judges the checks of one page, from position at on.  Returns the position of the first on a later block. */
extern int	leafwatch_judge_page(TableReader *reader, const ScannedPage *scanned, RowCheck *checks, int at, int count);

extern void leafwatch_table_end(TableReader *reader);

#endif							/* LEAFWATCH_TABLE_H */
