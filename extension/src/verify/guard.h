/*
 * guard.h
 *		Runs a check as the table's owner, and keeps keys out of what the client is told.
 */
#ifndef LEAFWATCH_VERIFY_GUARD_H
#define LEAFWATCH_VERIFY_GUARD_H

#include "storage/block.h"
#include "utils/relcache.h"

extern void leafwatch_run_guarded(Relation index, Relation table, void (*work) (void *), void *argument);

/*
 * Until leafwatch_end_blame, an error about stored data means that this page
 * is damaged.  With InvalidBlockNumber it is the page that the error names.
 * No user code may run in between.
 */
extern void leafwatch_begin_blame(Relation rel, BlockNumber block);
extern void leafwatch_end_blame(void);

/* Raises the error for a damaged page of an index or of a table, whichever rel is. */
extern void leafwatch_report_page(Relation rel, BlockNumber block, const char *detail);

#endif							/* LEAFWATCH_VERIFY_GUARD_H */
