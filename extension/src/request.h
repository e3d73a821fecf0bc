/*
 * request.h
 *		The arguments and result columns that several functions have in common.
 */
#ifndef LEAFWATCH_REQUEST_H
#define LEAFWATCH_REQUEST_H

#include "executor/instrument.h"
#include "utils/relcache.h"

#include "row.h"
#include "sample.h"

/* How many arguments the functions that can sample share. */
#define REQUEST_ARGUMENTS 6

/* The most that a budget of other pages than the sampled ones may be. */
#define MAX_BUDGET_PAGES 100000

/* What a call has cost since it started. */
typedef struct Meter
{
	instr_time	started;
	BufferUsage usage_before;
} Meter;

extern Meter leafwatch_start_meter(void);

/* Adds the columns from read_path to elapsed_ms. */
extern void leafwatch_add_cost_columns(Row *row, const Meter *meter, const char *read_path);

typedef struct ScanRequest
{
	Oid			relation_oid;
	int			sample_pages;	/* 0 reads every page */
	int64		seed;
	int64		wanted_first;
	int64		wanted_pages;
	bool		streaming;
	Random		random;
	Meter		meter;

	/* Set by leafwatch_plan_request. */
	BlockNumber file_pages;
	BlockNumber first;
	BlockNumber end;
	Sample		sample;			/* of that range, less the metapage */

	Sample		other_sample;	/* of a TOAST table, if the call reads one too */
} ScanRequest;

/* Checks the arguments, and starts the clock.  The relation must not be null. */
extern ScanRequest leafwatch_read_request(FunctionCallInfo fcinfo);

/* The same for a function that shares only the relation, the seed and streaming. */
extern ScanRequest leafwatch_read_seeded_request(FunctionCallInfo fcinfo);

/* An optional argument that must lie in a range. */
extern int	leafwatch_int_argument(FunctionCallInfo fcinfo, int position, const char *name,
								   int minimum, int maximum, int fallback);

/* The budget for finding dead rows, which comes next after the shared arguments. */
extern int	leafwatch_table_pages_argument(FunctionCallInfo fcinfo, const ScanRequest *request);

/* Fits the range to the file.  Pages added later are left out, so writers cannot prolong the scan. */
extern void leafwatch_plan_request(ScanRequest *request, Relation rel, bool has_metapage);

/* Adds the columns from file_node to elapsed_ms: what was read, how, and at what cost. */
extern void leafwatch_add_request_columns(Row *row, const ScanRequest *request,
										  Relation rel, const char *read_path);

#endif							/* LEAFWATCH_REQUEST_H */
