/*
 * stretch.h
 *		Walks a stretch of a B-tree in key order, and counts what a range scan would read.
 */
#ifndef LEAFWATCH_BTREE_STRETCH_H
#define LEAFWATCH_BTREE_STRETCH_H

#include "utils/relcache.h"

typedef struct StretchRequest
{
	double		start_fraction;
	int			max_entries;
	int			max_leaves;
	bool		streaming;
	bool		predict;
	Relation	table;			/* NULL leaves it alone */
} StretchRequest;

typedef struct Stretch
{
	int64		entries;		/* without those that a scan has marked dead */
	int64		leaf_pages;
	double		covered_leaf_pages; /* with the first and the last counted in part */
	int64		leaf_jumps;
	bool		reached_end;
	const char *read_path;

	bool		visited_table;
	int64		live_entries;
	int64		table_visits;
	int64		table_pages;

	/* Only if a prediction was asked for. */
	double		rebuilt_leaf_pages;
	double		rebuilt_leaf_jumps;
} Stretch;

extern Stretch leafwatch_walk_stretch(Relation index, const StretchRequest *request);

#endif							/* LEAFWATCH_BTREE_STRETCH_H */
