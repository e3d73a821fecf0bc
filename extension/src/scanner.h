/*
 * scanner.h
 *		Yields a relation's pages, through a read stream or one at a time.
 */
#ifndef LEAFWATCH_SCANNER_H
#define LEAFWATCH_SCANNER_H

#include "storage/bufpage.h"
#include "utils/relcache.h"

#include "blocks.h"

/* A function that does nothing else must be inlined by force, or GCC drops calls to it as having no effect. */
#ifdef __GNUC__
#define warm_cache_line(address) __builtin_prefetch(address)
#else
#define warm_cache_line(address) ((void) 0)
#endif

typedef struct ScannedPage
{
	BlockNumber block;
	Page		page;
	const char *upcoming;		/* the next page or NULL: unlocked, so only for warm_cache_line */
} ScannedPage;

typedef struct PageScanner PageScanner;

/*
 * The caller holds a lock on rel throughout.  On error the transaction's
 * cleanup releases whatever the scanner holds.  With streaming, the scanner
 * looks ahead in the best way that this server has.
 */
extern PageScanner *leafwatch_scan_begin(Relation rel, BlockSource *blocks, bool streaming);

/* Turns streaming on for the rest of a scan that began without it.  No page may be locked. */
extern void leafwatch_scan_look_ahead(PageScanner *scanner);

/* The same, but only ever by hints to the kernel. */
extern void leafwatch_scan_hint_ahead(PageScanner *scanner);

/* What the scanner really does: "stream", "prefetch" or "plain". */
extern const char *leafwatch_scan_path(const PageScanner *scanner);

/*
 * False at the end.  The page stays share-locked until the next call, which
 * holds off writers and cancellation: read it quickly, and lock no other page.
 */
extern bool leafwatch_scan_next(PageScanner *scanner, ScannedPage *scanned);

/* Reads one block of the caller's choice through the same ring, on the same terms. */
extern ScannedPage leafwatch_scan_block(PageScanner *scanner, BlockNumber block);

/* Lets go of the current page early. */
extern void leafwatch_scan_release(PageScanner *scanner);

/* Goes on with other blocks, through the same ring. */
extern void leafwatch_scan_restart(PageScanner *scanner, BlockSource *blocks);

/* May be called before the blocks run out. */
extern void leafwatch_scan_end(PageScanner *scanner);

#endif							/* LEAFWATCH_SCANNER_H */
