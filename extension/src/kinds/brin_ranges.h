/*
 * brin_ranges.h
 *		What leafwatch_brin needs to read summaries, and the values that they stand for.
 *
 * Only PostgreSQL's own minmax and minmax-multi operator classes are read, and
 * only on plain columns.  So no user's code runs, whoever calls.
 */
#ifndef LEAFWATCH_BRIN_RANGES_H
#define LEAFWATCH_BRIN_RANGES_H

#include "access/brin_tuple.h"

#include "index.h"
#include "table.h"

/* The key column that is judged. */
typedef struct RangeColumn
{
	BrinDesc   *desc;
	int			key;			/* from 0 */
	AttrNumber	table_column;
	Oid			type;
	int16		type_bytes;
	bool		is_by_value;
	bool		is_multi;
	const char *multi_opclass;	/* the one that could replace minmax, or NULL */
	Oid			collation;
	FmgrInfo	less;
} RangeColumn;

/* The values that a search finds in a range.  A single one is an interval whose ends are equal. */
typedef struct Summary
{
	int			interval_count; /* 0 if the range has only nulls, or no rows */
	Datum	   *ends;			/* two for each */
} Summary;

typedef enum RangeState
{
	RANGE_UNSUMMARIZED,
	RANGE_PLACEHOLDER,			/* being summarized, or left so by an error: it matches every search */
	RANGE_SUMMARIZED,
} RangeState;

typedef struct RangeMap
{
	Relation	index;
	PageScanner *scanner;
	BlockNumber pages_per_range;
	BlockNumber last_map_block;
	BlockNumber known_pages;	/* the index has at least so many */
	BlockNumber current_block;
} RangeMap;

/* The live values of a table's pages, a page at a time. */
typedef struct ValueReader
{
	TableReader pages;
	const RangeColumn *column;
	MemoryContext context;		/* of the values, until the next page */
	bool		has_passed_over;	/* a value that is stored out of line */
	int			row_count;
	int			value_count;	/* without the nulls */
	Datum		values[MaxOffsetNumber];
	ItemIdData	live[MaxOffsetNumber];
	PGAlignedBlock copy;
} ValueReader;

static inline bool
is_less(RangeColumn *column, Datum one, Datum other)
{
	return DatumGetBool(FunctionCall2Coll(&column->less, column->collation, one, other));
}

/* brin_values.c */

/* Chooses that key column, from 1, or with 0 the first that can be judged.  Returns NULL, or why it cannot be. */
extern const char *leafwatch_choose_column(Relation index, Relation table, int key_column, RangeColumn *column);

/* Steps over a value in a tuple, and returns where it starts.  NULL if it does not lie within the tuple. */
extern const char *leafwatch_next_value(const char **at, const char *end, int type_bytes, char alignment);

/* An uncompressed copy of a value of variable width that leafwatch_next_value has passed, or NULL. */
extern struct varlena *leafwatch_plain_copy(const char *start, const char *end);

/* Copies such a value of the column.  False unless the type's own code can take it safely. */
extern bool leafwatch_copy_value(const RangeColumn *column, const char *start, const char *end, Datum *value);

/* False at the end.  No page is locked on return. */
extern bool leafwatch_next_values(ValueReader *reader);

/* brin_summary.c */

extern RangeMap leafwatch_open_range_map(Relation index);

/* With a column, also fills in the summary of a range that has one. */
extern RangeState leafwatch_read_range(RangeMap *map, BlockNumber range, const RangeColumn *column, Summary *summary);

/* These three make the summary that a build would, by the operator class's own code. */
extern BrinValues *leafwatch_summary_begin(const RangeColumn *column);
extern void leafwatch_summary_add(const RangeColumn *column, BrinValues *building, Datum value);
extern Summary leafwatch_summary_end(const RangeColumn *column, BrinValues *building);

#endif							/* LEAFWATCH_BRIN_RANGES_H */
