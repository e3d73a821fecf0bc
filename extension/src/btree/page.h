/*
 * page.h
 *		What a B-tree page's header says.
 */
#ifndef LEAFWATCH_BTREE_PAGE_H
#define LEAFWATCH_BTREE_PAGE_H

#include "access/nbtree.h"
#include "utils/rel.h"

#include "index.h"

#define LEAF_CAPACITY_BYTES (BLCKSZ - SizeOfPageHeaderData - MAXALIGN(sizeof(BTPageOpaqueData)))

typedef enum BtreePageKind
{
	PAGE_LEAF,
	PAGE_INTERNAL,
	PAGE_HALF_DEAD,
	PAGE_DELETED,

	/*
	 * A page of zeros is normal: a split has just extended the file, or did
	 * so before a crash.  pgstatindex sees no flags there and says internal.
	 */
	PAGE_ZEROED,
} BtreePageKind;

#define BTREE_PAGE_KINDS (PAGE_ZEROED + 1)

/* Only for a page whose kind has been asked, and is not PAGE_ZEROED. */
static inline BTPageOpaque
btree_special(Page page)
{
	return (BTPageOpaque) PageGetSpecialPointer(page);
}

static inline BtreePageKind
btree_page_kind(Relation index, const ScannedPage *scanned)
{
	BTPageOpaque special;

	if (PageIsNew(scanned->page))
		return PAGE_ZEROED;

	leafwatch_check_special(index, scanned, sizeof(BTPageOpaqueData));
	special = btree_special(scanned->page);
	if (P_ISDELETED(special))
		return PAGE_DELETED;
	if (P_ISHALFDEAD(special))
		return PAGE_HALF_DEAD;
	return P_ISLEAF(special) ? PAGE_LEAF : PAGE_INTERNAL;
}

/* What pgstatindex calls fragmentation: the right sibling is earlier in the file. */
static inline bool
btree_links_backward(const ScannedPage *scanned)
{
	BTPageOpaque special = btree_special(scanned->page);

	return !P_RIGHTMOST(special) && special->btpo_next < scanned->block;
}

/* The tuple at an offset, once it is known to lie inside the page. */
static inline IndexTuple
btree_checked_tuple(Relation index, const ScannedPage *scanned, OffsetNumber offset)
{
	ItemId		item = PageGetItemId(scanned->page, offset);
	Size		start = ItemIdGetOffset(item);
	Size		bytes = ItemIdGetLength(item);
	IndexTuple	tuple = (IndexTuple) ((char *) scanned->page + start);

	if (unlikely(start < SizeOfPageHeaderData || (start | bytes) % MAXIMUM_ALIGNOF != 0 ||
				 bytes == 0 || start + bytes > BLCKSZ - MAXALIGN(sizeof(BTPageOpaqueData)) ||
				 IndexTupleSize(tuple) != bytes))
		leafwatch_report_damage(index, scanned->block, "A line pointer does not match a tuple.");
	return tuple;
}

extern BTMetaPageData leafwatch_read_btree_metapage(Relation index);

#endif							/* LEAFWATCH_BTREE_PAGE_H */
