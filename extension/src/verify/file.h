/*
 * file.h
 *		Gives out copies of a relation's pages, so that no lock is held while a type's code runs.
 */
#ifndef LEAFWATCH_VERIFY_FILE_H
#define LEAFWATCH_VERIFY_FILE_H

#include "scanner.h"

typedef struct PageFile
{
	Relation	rel;
	BlockNumber pages;			/* when last asked; our lock keeps it from shrinking */
	PageScanner *scanner;
} PageFile;

typedef struct PageCopy
{
	ScannedPage scanned;
	PGAlignedBlock bytes;
} PageCopy;

extern PageFile leafwatch_open_file(Relation rel, bool streaming);

/* Asks for the size again before it says no. */
extern bool leafwatch_has_block(PageFile *file, BlockNumber block);

/* The copy's header is sound, or the page is all zeros. */
extern const ScannedPage *leafwatch_copy_page(PageFile *file, BlockNumber block, PageCopy *copy);

/* The same, but the page itself stays locked until leafwatch_scan_release. */
extern const ScannedPage *leafwatch_hold_page(PageFile *file, BlockNumber block, PageCopy *copy);

/* Streams the blocks, and calls visit with a copy of each.  It may read single pages of the same file. */
extern void leafwatch_stream_pages(PageFile *file, const BlockNumber *blocks, int count,
								   void (*visit) (void *, const ScannedPage *), void *argument);

#endif							/* LEAFWATCH_VERIFY_FILE_H */
