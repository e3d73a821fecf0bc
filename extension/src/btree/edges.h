/*
 * edges.h
 *		Counts the leaves at one end of the key range that hold only dead entries.
 */
#ifndef LEAFWATCH_BTREE_EDGES_H
#define LEAFWATCH_BTREE_EDGES_H

#include "btree/leaf.h"
#include "btree/links.h"
#include "table.h"

typedef struct EdgeWalk
{
	LinkReader *links;
	TableReader *reader;
	Leaf	   *leaf;			/* scratch space */
	BTMetaPageData meta;
	int			max_pages;		/* of index and table together, at each end */
} EdgeWalk;

typedef struct DeadEdge
{
	int			leaves;
	bool		cut_short;		/* there may be more */
} DeadEdge;

extern DeadEdge leafwatch_walk_edge(const EdgeWalk *walk, ScanDirection direction);

#endif							/* LEAFWATCH_BTREE_EDGES_H */
