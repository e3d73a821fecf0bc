/*
 * pages.h
 *		The pass over an index's pages that leafwatch_pages and leafwatch_predict share.
 */
#ifndef LEAFWATCH_PAGES_H
#define LEAFWATCH_PAGES_H

#include "kinds/entries.h"
#include "request.h"

typedef struct PageSurvey
{
	Relation	index;
	const IndexKind *kind;

	/* Both NULL unless a prediction is wanted. */
	Relation	table;
	EntrySample *entries;

	/* Estimates for the range.  The groups are left to the entry sample. */
	IndexTotals totals;
	Ratio		free_bytes;		/* over capacity */
	double		free_pages;

	void	   *state;
	const char *read_path;
} PageSurvey;

/* Refuses, in the name of the SQL function, an index that has no reader. */
extern const IndexKind *leafwatch_kind_of(Relation index, const char *function);

extern void leafwatch_survey_pages(PageSurvey *survey, const ScanRequest *request);

/* Adds the columns from access_method to capacity_bytes. */
extern void leafwatch_add_page_columns(Row *row, const PageSurvey *survey, const ScanRequest *request);

#endif							/* LEAFWATCH_PAGES_H */
