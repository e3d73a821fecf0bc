/*
 * tree.h
 *		A B-tree's pages and entries, checked before they are believed, and their order.
 */
#ifndef LEAFWATCH_VERIFY_TREE_H
#define LEAFWATCH_VERIFY_TREE_H

#include "btree/page.h"
#include "verify/file.h"
#include "verify/values.h"

#define CACHED_UPPER_PAGES 1024

typedef struct Tree
{
	PageFile	file;
	Column	   *columns;
	int			column_count;
	int			key_count;		/* without the INCLUDE columns */
	FmgrInfo   *comparators[INDEX_MAX_KEYS];
	bool		orders_by_row;	/* equal keys are in the order of their rows, from version 4 */
	BlockNumber root;			/* where searches start, or P_NONE */
	uint32		root_level;
	MemoryContext memory;
	PageCopy   *upper_pages[CACHED_UPPER_PAGES];
} Tree;

/* A copy has room for only count values. */
typedef struct Key
{
	int			count;			/* a separator can lack the last columns */
	Field		values[INDEX_MAX_KEYS];
} Key;

/* It points into its page, and into the current memory context. */
typedef struct Entry
{
	ItemPointer rows;
	int			row_count;		/* 0 or 1 in a separator */
	Key			key;
} Entry;

/* Take the snapshot first: it keeps the pages that links lead to from being recycled. */
extern Tree *leafwatch_open_tree(Relation index, bool streaming);

/* Must be asked of every page before anything else. */
extern BtreePageKind leafwatch_tree_page_kind(Tree *tree, const ScannedPage *page);

/* The same for a page that a link led to, which must be of that level. */
extern void leafwatch_check_linked_page(Tree *tree, const ScannedPage *page, uint32 level);

/* These raise an error unless the link leads to a page of the file. */
extern BlockNumber leafwatch_right_link(Tree *tree, const ScannedPage *page);
extern BlockNumber leafwatch_downlink(Tree *tree, const ScannedPage *page, OffsetNumber item);

extern void leafwatch_read_entry(Tree *tree, const ScannedPage *page, OffsetNumber item, Entry *entry);

/* These two run no type's code, and take a leaf. */
extern int	leafwatch_count_entries(Tree *tree, const ScannedPage *leaf);
extern bool leafwatch_leaf_lists_row(Tree *tree, const ScannedPage *leaf, ItemPointer row);

/* A column that a separator lacks sorts before every value, and so does a row that is NULL. */
extern int	leafwatch_compare_keys(Tree *tree, const Key *one, const Key *other);
extern int	leafwatch_compare_places(Tree *tree, const Key *one, ItemPointer one_row, const Key *other, ItemPointer other_row);

extern Key *leafwatch_copy_key(Tree *tree, const Key *key, MemoryContext memory);

static inline ItemPointer
first_row(const Entry *entry)
{
	return entry->row_count > 0 ? entry->rows : NULL;
}

static inline ItemPointer
last_row(const Entry *entry)
{
	return entry->row_count > 0 ? &entry->rows[entry->row_count - 1] : NULL;
}

/* The first item of an internal page has a downlink and no key. */
static inline OffsetNumber
first_keyed_item(const ScannedPage *page)
{
	BTPageOpaque special = btree_special(page->page);

	return P_FIRSTDATAKEY(special) + !P_ISLEAF(special);
}

static inline OffsetNumber
last_item(const ScannedPage *page)
{
	return PageGetMaxOffsetNumber(page->page);
}

#endif							/* LEAFWATCH_VERIFY_TREE_H */
