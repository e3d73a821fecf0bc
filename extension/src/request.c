/*
 * request.c
 *		The arguments and result columns that several functions have in common.
 */
#include "postgres.h"

#include "utils/rel.h"

#include "compat.h"
#include "request.h"

/* At worst, with half the rows dead and scattered: margins of 1.5 and 0.9 points. */
#define SAMPLED_TABLE_PAGES 4000
#define EXACT_TABLE_PAGES 12000

Meter
leafwatch_start_meter(void)
{
	Meter		meter = {.usage_before = pgBufferUsage};

	INSTR_TIME_SET_CURRENT(meter.started);
	return meter;
}

void
leafwatch_add_cost_columns(Row *row, const Meter *meter, const char *read_path)
{
	BufferUsage used = {0};
	instr_time	elapsed;

	BufferUsageAccumDiff(&used, &pgBufferUsage, &meter->usage_before);
	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, meter->started);

	leafwatch_row_add_text(row, "read_path", read_path);
	leafwatch_row_add_count(row, "pages_hit", used.shared_blks_hit + used.local_blks_hit);
	leafwatch_row_add_count(row, "pages_read", used.shared_blks_read + used.local_blks_read);
	leafwatch_row_add(row, "elapsed_ms", Float8GetDatum(INSTR_TIME_GET_MILLISEC(elapsed)), true);
}

int
leafwatch_int_argument(FunctionCallInfo fcinfo, int position, const char *name,
					   int minimum, int maximum, int fallback)
{
	if (PG_ARGISNULL(position))
		return fallback;
	if (PG_GETARG_INT32(position) < minimum || PG_GETARG_INT32(position) > maximum)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be between %d and %d", name, minimum, maximum),
				errhint("Leave it out for the default."));
	return PG_GETARG_INT32(position);
}

int
leafwatch_table_pages_argument(FunctionCallInfo fcinfo, const ScanRequest *request)
{
	return leafwatch_int_argument(fcinfo, REQUEST_ARGUMENTS, "table_pages", 0, MAX_BUDGET_PAGES,
								  request->sample_pages > 0 ? SAMPLED_TABLE_PAGES : EXACT_TABLE_PAGES);
}

static int64
block_argument(FunctionCallInfo fcinfo, int position, const char *name, int minimum, int64 fallback)
{
	if (PG_ARGISNULL(position))
		return fallback;
	if (PG_GETARG_INT64(position) < minimum)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be at least %d", name, minimum),
				errhint("Leave it out to scan the whole relation."));
	return Min(PG_GETARG_INT64(position), (int64) InvalidBlockNumber);
}

/* Small enough to survive a trip through JSON. */
static int64
new_seed(void)
{
	uint64		bits;

	if (!pg_strong_random(&bits, sizeof(bits)))
		elog(ERROR, "could not draw a random seed");
	return bits >> 16;
}

ScanRequest
leafwatch_read_seeded_request(FunctionCallInfo fcinfo)
{
	ScanRequest request = {
		.relation_oid = PG_GETARG_OID(0),
		.seed = PG_ARGISNULL(2) ? new_seed() : PG_GETARG_INT64(2),
		.streaming = PG_ARGISNULL(5) || PG_GETARG_BOOL(5),
		.meter = leafwatch_start_meter(),
	};

	request.random.state = request.seed;
	request.random.state = random_bits(&request.random);
	return request;
}

ScanRequest
leafwatch_read_request(FunctionCallInfo fcinfo)
{
	ScanRequest request = leafwatch_read_seeded_request(fcinfo);

	request.sample_pages = leafwatch_int_argument(fcinfo, 1, "sample_pages", 1, PG_INT32_MAX, 0);
	request.wanted_first = block_argument(fcinfo, 3, "first_block", 0, 0);
	request.wanted_pages = block_argument(fcinfo, 4, "block_count", 1, InvalidBlockNumber);

	/* Pieces that share a seed must not share their draws. */
	request.random.state += request.wanted_first;
	return request;
}

void
leafwatch_plan_request(ScanRequest *request, Relation rel, bool has_metapage)
{
	request->file_pages = RelationGetNumberOfBlocks(rel);
	request->first = Min(request->wanted_first, request->file_pages);
	request->end = Min(request->wanted_first + request->wanted_pages, request->file_pages);
	request->sample = leafwatch_plan_sample(Max(request->first, has_metapage ? 1 : 0),
											request->end, request->sample_pages);
}

void
leafwatch_add_request_columns(Row *row, const ScanRequest *request,
							  Relation rel, const char *read_path)
{
	leafwatch_row_add(row, "file_node", ObjectIdGetDatum(RELATION_FILE_NODE(rel)), true);
	leafwatch_row_add_count(row, "start_block", request->first);
	leafwatch_row_add_count(row, "end_block", request->end);
	leafwatch_row_add(row, "sampled", BoolGetDatum(request->sample.stretches + request->other_sample.stretches > 0), true);
	leafwatch_row_add(row, "used_seed", Int64GetDatum(request->seed), true);
	leafwatch_row_add_count(row, "scanned_pages", (double) sample_size(&request->sample) + sample_size(&request->other_sample));
	leafwatch_add_cost_columns(row, &request->meter, read_path);
}
