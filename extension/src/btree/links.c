/*
 * links.c
 *		Follows a B-tree's links, and reports those that a sound index cannot have.
 */
#include "postgres.h"

#include "btree/links.h"

ScannedPage
leafwatch_follow_link(LinkReader *links, BlockNumber from, BlockNumber to, uint32 level)
{
	ScannedPage scanned;
	BtreePageKind kind;

	leafwatch_scan_release(links->scanner);

	/* Asking costs a system call, and the file cannot shrink under our lock. */
	if (to >= links->known_pages)
		links->known_pages = RelationGetNumberOfBlocks(links->index);
	if (to == BTREE_METAPAGE || to == from || to >= links->known_pages)
		leafwatch_report_damage(links->index, from, "One of its links leads nowhere.");

	scanned = leafwatch_scan_block(links->scanner, to);
	kind = btree_page_kind(links->index, &scanned);
	if (kind == PAGE_ZEROED)
		leafwatch_report_damage(links->index, to, psprintf("It is all zeros, but block %u links to it.", from));
	if ((kind == PAGE_LEAF || kind == PAGE_INTERNAL) &&
		(btree_special(scanned.page)->btpo_level != level || (kind == PAGE_LEAF) != (level == 0)))
		leafwatch_report_damage(links->index, to, psprintf("It is not on the level that block %u expects.", from));
	return scanned;
}

int
leafwatch_child_count(Relation index, const ScannedPage *scanned)
{
	int			count = (int) PageGetMaxOffsetNumber(scanned->page) - P_FIRSTDATAKEY(btree_special(scanned->page)) + 1;

	if (count < 1)
		leafwatch_report_damage(index, scanned->block, "It is an internal page with no children.");
	return count;
}

BlockNumber
leafwatch_child(Relation index, const ScannedPage *scanned, int child)
{
	OffsetNumber offset = P_FIRSTDATAKEY(btree_special(scanned->page)) + child;

	return BTreeTupleGetDownLink(btree_checked_tuple(index, scanned, offset));
}

void
leafwatch_report_circle(Relation index, BlockNumber block)
{
	leafwatch_report_damage(index, block, "The links that lead here run in a circle.");
}

/* The landmark moves at each power of two, so any circle soon comes back to it. */
void
leafwatch_check_trail(Relation index, Trail *trail, BlockNumber block)
{
	if (block == trail->landmark)
		leafwatch_report_circle(index, block);
	trail->steps++;
	if ((trail->steps & (trail->steps - 1)) == 0)
		trail->landmark = block;
}
