/*
 * file.c
 *		Gives out copies of a relation's pages, so that no lock is held while a type's code runs.
 */
#include "postgres.h"

#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "verify/file.h"
#include "verify/guard.h"

PageFile
leafwatch_open_file(Relation rel, bool streaming)
{
	return (PageFile) {rel, RelationGetNumberOfBlocks(rel), leafwatch_scan_begin(rel, leafwatch_block_list(NULL, 0), streaming)};
}

bool
leafwatch_has_block(PageFile *file, BlockNumber block)
{
	if (block >= file->pages)
		file->pages = RelationGetNumberOfBlocks(file->rel);
	return block < file->pages;
}

static const ScannedPage *
take_copy(PageFile *file, ScannedPage original, PageCopy *copy)
{
	PageHeader	header = (PageHeader) copy->bytes.data;

	leafwatch_end_blame();
	memcpy(header, original.page, BLCKSZ);
	copy->scanned = (ScannedPage) {original.block, (Page) header};
	if (!PageIsNew(copy->scanned.page) &&
		(header->pd_lower < SizeOfPageHeaderData || header->pd_lower > header->pd_upper ||
		 header->pd_upper > header->pd_special || header->pd_special > BLCKSZ))
		leafwatch_report_page(file->rel, original.block, "Its header is not that of a page.");
	return &copy->scanned;
}

const ScannedPage *
leafwatch_hold_page(PageFile *file, BlockNumber block, PageCopy *copy)
{
	leafwatch_begin_blame(file->rel, InvalidBlockNumber);
	return take_copy(file, leafwatch_scan_block(file->scanner, block), copy);
}

const ScannedPage *
leafwatch_copy_page(PageFile *file, BlockNumber block, PageCopy *copy)
{
	leafwatch_hold_page(file, block, copy);
	leafwatch_scan_release(file->scanner);
	return &copy->scanned;
}

void
leafwatch_stream_pages(PageFile *file, const BlockNumber *blocks, int count,
					   void (*visit) (void *, const ScannedPage *), void *argument)
{
	ScannedPage original;
	PageCopy	copy;

	leafwatch_scan_restart(file->scanner, leafwatch_block_list(blocks, count));
	for (;;)
	{
		leafwatch_begin_blame(file->rel, InvalidBlockNumber);
		if (!leafwatch_scan_next(file->scanner, &original))
			break;
		take_copy(file, original, &copy);
		leafwatch_scan_release(file->scanner);
		visit(argument, &copy.scanned);
	}
	leafwatch_end_blame();
}
