/*
 * search.h
 *		Finds a key from the root, as an index scan would, without counting as one.
 */
#ifndef LEAFWATCH_VERIFY_SEARCH_H
#define LEAFWATCH_VERIFY_SEARCH_H

#include "verify/tree.h"

/* Walks the entries that have one key. */
typedef struct Cursor
{
	Tree	   *tree;
	const Key  *key;
	const ScannedPage *leaf;	/* NULL if the tree is empty */
	OffsetNumber item;
	BlockNumber steps;			/* to the right */
	Entry		entry;
	PageCopy	copy;
} Cursor;

typedef enum SearchResult
{
	SEARCH_FOUND,
	SEARCH_NOT_FOUND,
	SEARCH_GAVE_UP,				/* among too many equal keys, before version 4 */
} SearchResult;

/* The leaf that the upper levels lead to, which is not read.  P_NONE if the tree is empty. */
extern BlockNumber leafwatch_leaf_for(Tree *tree, const Key *key, ItemPointer row);

/* Stands before the key's first entry.  A leaf, if given, is one that a descent for this key led to. */
extern void leafwatch_seek_key(Cursor *cursor, Tree *tree, const Key *key, const ScannedPage *leaf);

/* Moves to the key's next entry that scans do not skip as dead. */
extern bool leafwatch_next_entry(Cursor *cursor);

/* Looks for the entry of one row.  A leaf, if given, is the one that leafwatch_leaf_for named. */
extern SearchResult leafwatch_find_entry(Cursor *cursor, Tree *tree, const Key *key, ItemPointer row, const ScannedPage *leaf);

#endif							/* LEAFWATCH_VERIFY_SEARCH_H */
