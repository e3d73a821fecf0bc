/*
 * links.h
 *		Follows a B-tree's links, and reports those that a sound index cannot have.
 *
 * One page is locked at a time, so pages may split or be deleted behind and
 * ahead of us.  But a page is not reused while our snapshot lasts, so a link
 * always leads to its own level, and a walk never comes back to a page.
 */
#ifndef LEAFWATCH_BTREE_LINKS_H
#define LEAFWATCH_BTREE_LINKS_H

#include "btree/page.h"

/* Far more than the splits and deletions that one descent could meet. */
#define MAX_DESCENT_PAGES 1000

typedef struct LinkReader
{
	Relation	index;
	PageScanner *scanner;		/* of the index */
	BlockNumber known_pages;	/* the file has at least so many; start it at 0 */
} LinkReader;

/* Lets go of the scanner's page, and locks the one that the link names. */
extern ScannedPage leafwatch_follow_link(LinkReader *links, BlockNumber from, BlockNumber to, uint32 level);

/* Of an internal page.  The count is at least 1, and children are numbered from 0. */
extern int	leafwatch_child_count(Relation index, const ScannedPage *scanned);
extern BlockNumber leafwatch_child(Relation index, const ScannedPage *scanned, int child);

/* Start it at zero. */
typedef struct Trail
{
	uint64		steps;
	BlockNumber landmark;
} Trail;

/* Call it for each page of a walk along one level. */
extern void leafwatch_check_trail(Relation index, Trail *trail, BlockNumber block);
extern void leafwatch_report_circle(Relation index, BlockNumber block);

#endif							/* LEAFWATCH_BTREE_LINKS_H */
