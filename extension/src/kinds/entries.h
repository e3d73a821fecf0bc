/*
 * entries.h
 *		Totals the entries that a reader reports, and estimates what remains of them without dead rows.
 */
#ifndef LEAFWATCH_ENTRIES_H
#define LEAFWATCH_ENTRIES_H

#include "kinds/kind.h"
#include "request.h"
#include "table.h"

typedef struct EntrySample EntrySample;

typedef struct EntryTotals
{
	GroupTotals all[MAX_GROUPS];
	GroupTotals live[MAX_GROUPS];	/* the same, unless they were judged */
	double		rows;			/* each counted once */
	double		dead_rows;
	double		live_bytes_variance;
	bool		judged;
	int64		linked_pages;
} EntryTotals;

/* At most table_pages pages of the table will be read, and memory is in proportion to that. */
extern EntrySample *leafwatch_entries_begin(const IndexKind *kind, ScanRequest *request, int table_pages);

/* Call them around every page that is read.  The second lets go of the page. */
extern void leafwatch_start_page(EntrySample *sample, PageScanner *scanner, const Draw *draw);
extern void leafwatch_end_page(EntrySample *sample);

extern EntryTotals leafwatch_judge_entries(EntrySample *sample, TableReader *reader);

#endif							/* LEAFWATCH_ENTRIES_H */
