/*
 * survey.h
 *		Reads the pages of one heap file, or a sample of them.
 */
#ifndef LEAFWATCH_HEAP_SURVEY_H
#define LEAFWATCH_HEAP_SURVEY_H

#include "utils/relcache.h"

#include "sample.h"

/* Estimates for the sample's whole range.  All zeros is a file with no pages. */
typedef struct HeapSurvey
{
	Sample		sample;
	const char *read_path;
	bool		has_dropped_column;

	Ratio		rows;			/* bytes of the new file, over those of live tuples */
	double		most_bytes_per_page;	/* of the new file, from one page of this one */
	Ratio		chunks;			/* bytes of the new TOAST table, over those pointed at */
	int64		pointing_pages; /* pages read that point at any */

	double		live_rows;
	double		dead_tuple_bytes;
	double		dropped_inline_bytes;
	double		dropped_external_bytes;

	BlockNumber empty_tail_pages;	/* at the end of the range, with no live row */
	bool		tail_sampled;	/* some of those were not read */
	int64		visited_tail_pages; /* beyond the sample */
} HeapSurvey;

extern HeapSurvey leafwatch_survey_heap(Relation table, Sample sample, Random random, bool streaming);

#endif							/* LEAFWATCH_HEAP_SURVEY_H */
