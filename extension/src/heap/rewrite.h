/*
 * rewrite.h
 *		Replays VACUUM FULL over live rows, by their sizes alone.
 */
#ifndef LEAFWATCH_HEAP_REWRITE_H
#define LEAFWATCH_HEAP_REWRITE_H

#include "utils/relcache.h"

#include "heap/filler.h"
#include "heap/values.h"

/* Running totals.  Values out of line count as the chunks that hold them. */
typedef struct RewriteTotals
{
	double		external_bytes; /* that the rows point at today */
	double		dropped_external_bytes; /* the part of that in dropped columns */
	double		dropped_inline_bytes;
} RewriteTotals;

typedef struct Rewrite
{
	Relation	table;
	bool		has_dropped_column;
	SizedValue *defaults;
	SizedValue *values;			/* of the row at hand */
	Filler		rows;
	Filler		chunks;			/* the new TOAST table */
	RewriteTotals totals;
} Rewrite;

extern Rewrite leafwatch_rewrite_begin(Relation table);

/* False if the tuple is damaged.  It may compress values, so the tuple must not be on a locked page. */
extern bool leafwatch_rewrite_row(Rewrite *rewrite, HeapTupleHeader tuple, int tuple_bytes);

#endif							/* LEAFWATCH_HEAP_REWRITE_H */
