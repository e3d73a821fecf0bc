/*
 * visits.h
 *		Visits a table's pages in the order of an index's entries, as an index scan does.
 */
#ifndef LEAFWATCH_VISITS_H
#define LEAFWATCH_VISITS_H

#include "table.h"

typedef struct Visitor
{
	TableReader reader;			/* pages_visited counts the changes of block */
	BlockNumber known_pages;	/* the table has at least so many */
	BlockNumber last_block;
	bool		may_look_ahead; /* it was asked for, and has not begun */
	int64		missed_gain;	/* what it would have been worth lately */
	int			reads;			/* from outside shared buffers, in this call */
	int64		sleeps;			/* of the process, when last checked */
	struct seen_hash *seen;		/* the blocks visited so far */
} Visitor;

/* The table must be one that can be judged. */
extern Visitor leafwatch_visitor(Relation table, bool streaming);

/* Judges every check, and leaves them in their order.  Each call goes on from the last. */
extern void leafwatch_visit(Visitor *visitor, RowCheck *checks, int count);

extern int64 leafwatch_distinct_pages(const Visitor *visitor);

/* What the visits have really done: "stream", "prefetch" or "plain". */
extern const char *leafwatch_visit_path(const Visitor *visitor);

#endif							/* LEAFWATCH_VISITS_H */
