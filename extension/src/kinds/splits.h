/*
 * splits.h
 *		How full the splits of a GiST or SP-GiST build leave its pages.
 *
 * That is up to the operator class, and to the order in which the build meets
 * the rows.  Running the class's functions would tell, but they trust their
 * input, and a key on a damaged page could crash the server.  So we go by
 * measured figures, and by what the leaves show of the order.
 */
#ifndef LEAFWATCH_SPLITS_H
#define LEAFWATCH_SPLITS_H

#include "kinds/kind.h"

/* The share of a page that entries take, and the relative error to allow for. */
typedef struct Fill
{
	double		share;
	double		doubt;
} Fill;

typedef struct SplitProfile
{
	const char *picksplit;		/* how the function's name starts; "" ends a list, and fits any */
	Fill		scattered;		/* if the table's order has nothing to do with the keys */
	Fill		ordered;		/* if it follows them */
} SplitProfile;

/* The sums of every kind that uses this start with these. */
enum
{
	ENTRY_BYTES,				/* alive or not */
	PLACED_ROWS, BLOCK_TOTAL, BLOCK_SQUARES, BLOCK_SQUARES_WITHIN_LEAVES,
	FIRST_OWN_SUM
};

/* Where in the table one leaf's rows are.  Start it at zero. */
typedef struct LeafRows
{
	int			count;
	double		mean_block;
	double		squares;		/* about that mean */
} LeafRows;

extern const SplitProfile *leafwatch_split_profile(Relation index, int picksplit_number, const SplitProfile *profiles);

extern void leafwatch_add_leaf_entry(PageFacts *facts, LeafRows *rows, ItemPointer row, Size tuple_bytes);
extern void leafwatch_end_leaf(PageFacts *facts, const LeafRows *rows);

/* From 0 if each leaf's rows are neighbours in the table, to 1 if they are all over it. */
extern double leafwatch_row_scatter(const IndexTotals *totals);

/* From 0 to 1.  Nothing is no share of nothing. */
static inline double
share_of(double part, double whole)
{
	return whole > 0 ? Max(0, Min(1, part / whole)) : 0;
}

/* A weight of 0 gives the first, and 1 the second. */
static inline Fill
blend_fills(Fill first, Fill second, double weight)
{
	return (Fill) {first.share + weight * (second.share - first.share), first.doubt + weight * (second.doubt - first.doubt)};
}

#endif							/* LEAFWATCH_SPLITS_H */
