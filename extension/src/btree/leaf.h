/*
 * leaf.h
 *		Reads a leaf's entries as the groups of equal keys that a build would merge.
 */
#ifndef LEAFWATCH_BTREE_LEAF_H
#define LEAFWATCH_BTREE_LEAF_H

#include "btree/page.h"

/* leafwatch_read_leaf refuses a page that claims more. */
#define MAX_LEAF_ENTRIES ((int) (BLCKSZ / sizeof(ItemPointerData)))

/* Where a build would not deduplicate, each tuple is a group of its own. */
typedef struct KeyGroup
{
	OffsetNumber first_offset;
	uint16		tuple_start;	/* of its first tuple, in bytes from the page's start */
	uint16		key_bytes;		/* a tuple's size without a posting list */
	uint16		entries;
} KeyGroup;

/* Valid while the page is locked. */
typedef struct Leaf
{
	Page		page;
	BlockNumber block;
	int			entries;		/* in the groups */
	int			tuple_bytes;	/* that they take now, with line pointers */
	int			killed_entries; /* that a scan has already marked dead; in no group */
	int			killed_bytes;
	bool		killed[MaxIndexTuplesPerPage + 1];	/* by offset */
	bool		last_group_continues;	/* on the right sibling */
	int			group_count;
	int			alike_groups;	/* at least so many at the start have one entry, and keys of one size */
	KeyGroup	groups[MaxIndexTuplesPerPage];
} Leaf;

/* Checks every offset and size before it is used, and names the block if one is wrong. */
extern void leafwatch_read_leaf(Relation index, const ScannedPage *scanned, bool deduplicates, Leaf *leaf);

/* For two tuples whose keys both take so many bytes. */
extern bool leafwatch_same_key(IndexTuple one, IndexTuple other, int key_bytes);

/* Copies the table addresses of count entries of a group, from its entry number first. */
extern void leafwatch_group_tids(const Leaf *leaf, const KeyGroup *group, int first, int count, ItemPointer tids);

static inline IndexTuple
group_tuple(const Leaf *leaf, const KeyGroup *group)
{
	return (IndexTuple) ((char *) leaf->page + group->tuple_start);
}

/*
 * The size of the separator that a build would put between two neighbouring
 * groups: the right one's key, up to the first column in which they differ.
 */
extern int	leafwatch_pivot_bytes(Relation index, const Leaf *leaf, const KeyGroup *left, const KeyGroup *right);

#endif							/* LEAFWATCH_BTREE_LEAF_H */
