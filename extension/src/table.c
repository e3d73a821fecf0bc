/*
 * table.c
 *		Tells which tuples and index entries belong to dead rows, and writes nothing.
 *
 * The server's own visibility routines set hint bits, and its fetch prunes
 * pages.  With checksums on, either would write a whole page to WAL for each
 * page that we look at.  So we follow the HOT chains here.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/transam.h"
#include "access/visibilitymap.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/procarray.h"
#include "utils/rel.h"

#include "table.h"

/* About 32 pages of the visibility map. */
#define QUICKLY_COUNTED_PAGES (32 * 4 * BLCKSZ)

#define ST_SORT sort_by_block
#define ST_ELEMENT_TYPE RowCheck
#define ST_COMPARE(a, b) (((a)->block > (b)->block) - ((a)->block < (b)->block))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

bool
leafwatch_can_judge(Relation table)
{
	return table->rd_tableam == GetHeapamTableAmRoutine();
}

bool
leafwatch_is_all_visible(Relation table)
{
	BlockNumber pages = RelationGetNumberOfBlocks(table);
	BlockNumber all_visible = 0;

	if (pages > 0 && pages <= QUICKLY_COUNTED_PAGES)
		visibilitymap_count(table, &all_visible, NULL);
	return all_visible == pages;
}

void
leafwatch_judge_by_map(TableReader *reader, RowCheck *checks, int count)
{
	/* Asked after the entries were read, so it covers their rows.  Our lock keeps out truncation. */
	BlockNumber pages = RelationGetNumberOfBlocks(reader->table);
	Buffer		map = InvalidBuffer;

	sort_by_block(checks, count);
	for (int at = 0; at < count; at++)
	{
		CHECK_FOR_INTERRUPTS();
		if (at > 0 && checks[at].block == checks[at - 1].block)
			checks[at].verdict = checks[at - 1].verdict;
		else if (checks[at].block >= pages)
			checks[at].verdict = ROW_DEAD;
		else if (VM_ALL_VISIBLE(reader->table, checks[at].block, &map))
			checks[at].verdict = ROW_LIVE;
	}
	if (BufferIsValid(map))
		ReleaseBuffer(map);
}

static bool
starts_unjudged_block(const RowCheck *checks, int at)
{
	return checks[at].verdict == ROW_UNJUDGED && (at == 0 || checks[at].block != checks[at - 1].block);
}

int
leafwatch_pages_to_judge(const RowCheck *checks, int count)
{
	int			pages = 0;

	for (int at = 0; at < count; at++)
		pages += starts_unjudged_block(checks, at);
	return pages;
}

/* Both ask about progress first: a commit is recorded before its transaction stops running. */
static bool
has_committed(TransactionId xid)
{
	return TransactionIdIsValid(xid) && !TransactionIdIsInProgress(xid) && TransactionIdDidCommit(xid);
}

static bool
has_aborted(TransactionId xid)
{
	return !TransactionIdIsValid(xid) || (!TransactionIdIsInProgress(xid) && !TransactionIdDidCommit(xid));
}

static bool
insert_aborted(HeapTupleHeader tuple)
{
	if (HeapTupleHeaderXminCommitted(tuple))
		return false;
	return HeapTupleHeaderXminInvalid(tuple) || has_aborted(HeapTupleHeaderGetRawXmin(tuple));
}

static bool
delete_committed(HeapTupleHeader tuple)
{
	if ((tuple->t_infomask & HEAP_XMAX_INVALID) || HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask))
		return false;
	return (tuple->t_infomask & HEAP_XMAX_COMMITTED) || has_committed(HeapTupleHeaderGetUpdateXid(tuple));
}

bool
leafwatch_is_live(HeapTupleHeader tuple)
{
	return !insert_aborted(tuple) && !delete_committed(tuple);
}

void
leafwatch_report_table_damage(Relation table, BlockNumber block, const char *detail)
{
	ereport(ERROR,
			errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("table \"%s\" has a damaged page at block %u", RelationGetRelationName(table), block),
			errdetail_internal("%s", detail));
}

HeapTupleHeader
leafwatch_tuple_at(Relation table, const ScannedPage *scanned, ItemId item)
{
	Size		start = ItemIdGetOffset(item);
	Size		bytes = ItemIdGetLength(item);

	if (start < SizeOfPageHeaderData || start != MAXALIGN(start) || bytes < SizeofHeapTupleHeader || start + bytes > BLCKSZ)
		leafwatch_report_table_damage(table, scanned->block, "A line pointer does not point at a row.");
	return (HeapTupleHeader) ((char *) scanned->page + start);
}

static RowVerdict
judge_chain(Relation table, const ScannedPage *scanned, OffsetNumber offset)
{
	int			last_offset = PageIsNew(scanned->page) ? 0 : PageGetMaxOffsetNumber(scanned->page);

	for (int steps = 0; offset >= FirstOffsetNumber && offset <= last_offset; steps++)
	{
		ItemId		item = PageGetItemId(scanned->page, offset);
		HeapTupleHeader tuple;

		if (steps > last_offset)
			leafwatch_report_table_damage(table, scanned->block, "A chain of row versions runs in a circle.");
		if (ItemIdIsRedirected(item))
		{
			offset = ItemIdGetRedirect(item);
			continue;
		}
		if (!ItemIdIsNormal(item))
			break;
		tuple = leafwatch_tuple_at(table, scanned, item);

		/* An entry never points into the middle of a chain, unless VACUUM has since reused the slot. */
		if (insert_aborted(tuple) || (steps == 0 && HeapTupleHeaderIsHeapOnly(tuple)))
			break;
		if (!delete_committed(tuple))
			return ROW_LIVE;
		if (!HeapTupleHeaderIsHotUpdated(tuple))
			break;
		offset = ItemPointerGetOffsetNumberNoCheck(&tuple->t_ctid);
	}
	return ROW_DEAD;
}

/* A damaged transaction ID makes the server's lookup fail, in words that name no page. */
void
leafwatch_name_page(void *argument)
{
	const TableReader *reader = argument;

	errcontext("while reading block %u of table \"%s\"", reader->current_block, RelationGetRelationName(reader->table));
}

int
leafwatch_judge_page(TableReader *reader, const ScannedPage *scanned, RowCheck *checks, int at, int count)
{
	ErrorContextCallback context = {.previous = error_context_stack,.callback = leafwatch_name_page,.arg = reader};

	reader->current_block = scanned->block;
	error_context_stack = &context;
	for (; at < count && checks[at].block <= scanned->block; at++)
	{
		if (checks[at].block == scanned->block)
			checks[at].verdict = judge_chain(reader->table, scanned, checks[at].offset);
	}
	error_context_stack = context.previous;
	return at;
}

void
leafwatch_judge_by_pages(TableReader *reader, RowCheck *checks, int count)
{
	int			page_count = leafwatch_pages_to_judge(checks, count);
	BlockNumber *blocks;
	BlockSource *source;
	ScannedPage scanned;
	int			at;

	if (page_count == 0)
		return;
	blocks = palloc(page_count * sizeof(BlockNumber));
	for (at = 0, page_count = 0; at < count; at++)
	{
		if (starts_unjudged_block(checks, at))
			blocks[page_count++] = checks[at].block;
	}

	source = leafwatch_block_list(blocks, page_count);
	if (reader->scanner == NULL)
		reader->scanner = leafwatch_scan_begin(reader->table, source, reader->streaming);
	else
		leafwatch_scan_restart(reader->scanner, source);

	for (at = 0; leafwatch_scan_next(reader->scanner, &scanned);)
		at = leafwatch_judge_page(reader, &scanned, checks, at, count);
	reader->pages_visited += page_count;
	pfree(source);
	pfree(blocks);
}

void
leafwatch_table_end(TableReader *reader)
{
	if (reader->scanner != NULL)
		leafwatch_scan_end(reader->scanner);
}
