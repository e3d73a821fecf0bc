/*
 * position.h
 *		Finds the leaf at a share of the way along a B-tree, without a key.
 */
#ifndef LEAFWATCH_BTREE_POSITION_H
#define LEAFWATCH_BTREE_POSITION_H

#include "btree/links.h"

/*
 * False if the index has no leaf.  Otherwise the leaf is locked, and may have
 * been deleted a moment ago.  The fraction, from 0 to 1, is replaced by the
 * position within that leaf.
 */
extern bool leafwatch_descend(LinkReader *links, double *fraction, ScannedPage *scanned);

/* Which of so many equal parts holds the fraction, which becomes the position within that part. */
static inline int
part_at(double *fraction, int parts)
{
	int			part = Min((int) (*fraction * parts), parts - 1);

	*fraction = *fraction * parts - part;
	return part;
}

#endif							/* LEAFWATCH_BTREE_POSITION_H */
