/*
 * verify.c
 *		leafwatch_verify: checks a B-tree against its table, by a sample or in full.
 */
#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/pg_lsn.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "request.h"
#include "table.h"
#include "verify/check.h"
#include "verify/guard.h"

#define MAX_DRAWS 1000000

enum
{
	ARGUMENT_DRAWS = 1, ARGUMENT_FIRST_BLOCK = 3, ARGUMENT_BLOCK_COUNT,
	ARGUMENT_SIDE = REQUEST_ARGUMENTS, ARGUMENT_BLOCKS, ARGUMENT_CHANGED_SINCE
};

typedef struct Call
{
	ScanRequest request;
	bool		reads_index;
	bool		reads_table;
	Datum	   *blocks;			/* or NULL */
	int			block_count;
	Relation	index;
	Relation	table;
	XLogRecPtr	start_lsn;
	BlockNumber table_pages;
	const char *read_path;
	Check		check;
} Call;

static void
refuse_argument(const char *message)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg_internal("%s", message));
}

static void
read_blocks_argument(FunctionCallInfo fcinfo, Call *call)
{
	if (!PG_ARGISNULL(ARGUMENT_DRAWS) || !PG_ARGISNULL(ARGUMENT_FIRST_BLOCK) || !PG_ARGISNULL(ARGUMENT_BLOCK_COUNT))
		refuse_argument("blocks cannot be combined with sample_draws, first_block or block_count");
	deconstruct_array(PG_GETARG_ARRAYTYPE_P(ARGUMENT_BLOCKS), INT8OID, sizeof(int64), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE,
					  &call->blocks, NULL, &call->block_count);
	for (int at = 0; at < call->block_count; at++)
	{
		if (DatumGetInt64(call->blocks[at]) < 0)
			refuse_argument("blocks must be at least 0");
	}
}

static void
read_arguments(FunctionCallInfo fcinfo, Call *call)
{
	char	   *side = PG_ARGISNULL(ARGUMENT_SIDE) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(ARGUMENT_SIDE));

	call->check.wanted_draws = leafwatch_int_argument(fcinfo, ARGUMENT_DRAWS, "sample_draws", 1, MAX_DRAWS, 0);
	call->request = leafwatch_read_request(fcinfo);
	call->check.random = call->request.random;
	call->reads_index = side == NULL || strcmp(side, "index") == 0;
	call->reads_table = side == NULL || strcmp(side, "table") == 0;
	if (!call->reads_index && !call->reads_table)
		refuse_argument("side must be 'index' or 'table'");
	if (side == NULL && !(PG_ARGISNULL(ARGUMENT_FIRST_BLOCK) && PG_ARGISNULL(ARGUMENT_BLOCK_COUNT) && PG_ARGISNULL(ARGUMENT_BLOCKS)))
		refuse_argument("side must say whether the blocks are those of the 'index' or of the 'table'");
	if (!PG_ARGISNULL(ARGUMENT_BLOCKS))
		read_blocks_argument(fcinfo, call);
	if (!PG_ARGISNULL(ARGUMENT_CHANGED_SINCE))
		call->check.changed_since = PG_GETARG_LSN(ARGUMENT_CHANGED_SINCE);
}

/*
 * The transaction's own snapshot can be older than the index, and then sees
 * rows that the build left out.  One taken now is not.  On a standby nothing
 * makes DROP INDEX CONCURRENTLY wait for us before the index stops getting
 * entries, so it must still be valid afterwards.
 */
static Snapshot
take_snapshot(Relation index)
{
	Snapshot	snapshot = RegisterSnapshot(GetLatestSnapshot());

	AcceptInvalidationMessages();
	if (!index->rd_index->indisvalid || !index->rd_index->indisready)
		ereport(ERROR,
				errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("index \"%s\" is not valid", RelationGetRelationName(index)));
	return snapshot;
}

/* The metapage is checked by every call, and is no part of a range. */
static void
check_side(Call *call, Side *side, BlockNumber lowest, BlockNumber pages)
{
	ScanRequest *request = &call->request;

	request->end = Min(request->wanted_first + request->wanted_pages, pages);
	side->end = request->end;
	side->first = Min(Max(request->wanted_first, lowest), side->end);
	if (call->blocks != NULL)
		side->listed = palloc(call->block_count * sizeof(BlockNumber));
	for (int at = 0; at < call->block_count; at++)
	{
		int64		block = DatumGetInt64(call->blocks[at]);

		if (block >= lowest && block < pages)
			side->listed[side->listed_count++] = block;
	}
	leafwatch_check_side(&call->check, side);
}

static void
run_check(void *argument)
{
	Call	   *call = argument;
	Check	   *check = &call->check;
	Form_pg_index definition = call->index->rd_index;

	/* Our own transaction may hold duplicates that a deferred constraint has yet to refuse. */
	check->checks_uniqueness = definition->indisunique &&
		(definition->indimmediate || !TransactionIdIsValid(GetTopTransactionIdIfAny()));
	check->probe_memory = AllocSetContextCreate(CurrentMemoryContext, "leafwatch probes", ALLOCSET_DEFAULT_SIZES);
	check->page_memory = AllocSetContextCreate(CurrentMemoryContext, "leafwatch page", ALLOCSET_DEFAULT_SIZES);
	check->table = leafwatch_open_file(call->table, call->request.streaming);
	check->tree = leafwatch_open_tree(call->index, call->request.streaming);
	check->row_keys = leafwatch_begin_row_keys(call->table, check->tree);
	call->table_pages = check->table.pages;
	call->read_path = leafwatch_scan_path(check->table.scanner);
	leafwatch_set_up_table_side(check);
	leafwatch_set_up_index_side(check);

	if (call->reads_table)
		check_side(call, &check->rows, 0, call->table_pages);
	if (call->reads_index)
		check_side(call, &check->entries, BTREE_METAPAGE + 1, check->planned_pages);

	call->request.meter.usage_before.shared_blks_hit += check->map_hits;
	if (BufferIsValid(check->visibility_map))
		ReleaseBuffer(check->visibility_map);
	leafwatch_end_row_keys(check->row_keys);
	leafwatch_scan_end(check->tree->file.scanner);
	leafwatch_scan_end(check->table.scanner);
}

static void
add_side_columns(Row *row, const Side *side, const char *unit, const char *units, const char *file)
{
	leafwatch_row_add_count(row, psprintf("checked_%s", units), side->checked);
	leafwatch_row_add(row, psprintf("all_%s", units), BoolGetDatum(side->exhaustive), true);
	leafwatch_row_add_count(row, psprintf("%s_draws", unit), floor(side->draws));
	leafwatch_row_add(row, psprintf("estimated_%s", units), Int64GetDatum(llround(side->estimated_units)),
					  side->exhaustive || (side->listed == NULL && side->pages > 0));
	leafwatch_row_add_count(row, psprintf("scanned_%s_pages", file), side->pages - side->unread_pages);
}

static Datum
result_row(FunctionCallInfo fcinfo, const Call *call)
{
	const Check *check = &call->check;
	Row			row = leafwatch_row_begin(fcinfo);

	leafwatch_add_fault_columns(&row, &check->faults);
	add_side_columns(&row, &check->entries, "entry", "entries", "index");
	leafwatch_row_add_count(&row, "ordered_entries", check->ordered_entries);
	leafwatch_row_add_count(&row, "visible_entries", check->entries.visible);
	add_side_columns(&row, &check->rows, "row", "rows", "table");
	leafwatch_row_add_count(&row, "skipped_rows", check->skipped_rows);
	leafwatch_row_add_count(&row, "index_pages", check->planned_pages);
	leafwatch_row_add_count(&row, "table_pages", call->table_pages);
	leafwatch_row_add(&row, "end_block", Int64GetDatum(call->request.end), call->reads_index != call->reads_table && call->blocks == NULL);
	leafwatch_row_add(&row, "file_node", ObjectIdGetDatum(RELATION_FILE_NODE(call->index)), true);
	leafwatch_row_add(&row, "start_lsn", LSNGetDatum(call->start_lsn), true);
	leafwatch_row_add(&row, "used_seed", Int64GetDatum(call->request.seed), true);
	leafwatch_add_cost_columns(&row, &call->request.meter, call->read_path);
	return leafwatch_row_end(&row);
}

static void
open_and_check(Call *call)
{
	call->index = leafwatch_open_index_and_table(call->request.relation_oid, BTREE_AM_OID, &call->table);
	if (!leafwatch_can_judge(call->table))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("table \"%s\" is not a heap", RelationGetRelationName(call->table)));

	call->start_lsn = RecoveryInProgress() ? GetXLogReplayRecPtr(NULL) : GetXLogInsertRecPtr();
	if (XLogRecPtrIsInvalid(call->check.changed_since))
		call->check.changed_since = call->start_lsn;
	call->check.snapshot = take_snapshot(call->index);
	leafwatch_run_guarded(call->index, call->table, run_check, call);
	UnregisterSnapshot(call->check.snapshot);
}

PG_FUNCTION_INFO_V1(leafwatch_verify);

Datum
leafwatch_verify(PG_FUNCTION_ARGS)
{
	MemoryContext memory;
	MemoryContext caller;
	Call	   *call;
	Datum		result;

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();

	/* A query over many indexes must not keep each one's pages. */
	memory = AllocSetContextCreate(CurrentMemoryContext, "leafwatch_verify", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(memory);
	call = palloc0(sizeof(Call));
	read_arguments(fcinfo, call);
	open_and_check(call);
	MemoryContextSwitchTo(caller);

	result = result_row(fcinfo, call);
	leafwatch_close(call->index);
	leafwatch_close(call->table);
	MemoryContextDelete(memory);
	return result;
}
