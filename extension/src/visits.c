/*
 * visits.c
 *		Visits a table's pages in the order of an index's entries, as an index scan does.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "visits.h"

/* A scan that ends before this many changes of block never pays for a stream. */
#define FIRST_STREAMED_VISIT 4

/*
 * Handing a read to an I/O worker or to io_uring costs more than copying the
 * page from the kernel's cache, and a few reads cannot overlap enough to make
 * up for it.  So for fewer than this we give the kernel hints, and only if the
 * first visits took long enough to have waited for a disk.
 */
#define FEWEST_STREAMED_VISITS 16
#define UNCACHED_VISIT_MICROSECONDS 20

typedef struct SeenBlock
{
	BlockNumber block;
	char		status;
} SeenBlock;

#define SH_PREFIX seen
#define SH_ELEMENT_TYPE SeenBlock
#define SH_KEY_TYPE BlockNumber
#define SH_KEY block
#define SH_HASH_KEY(table, key) murmurhash32(key)
#define SH_EQUAL(table, one, other) ((one) == (other))
#define SH_SCOPE static pg_attribute_unused()
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

Visitor
leafwatch_visitor(Relation table, bool streaming)
{
	return (Visitor) {.reader = {.table = table,.streaming = streaming},.last_block = InvalidBlockNumber};
}

/* Asked after the entry was read, so the size covers its row.  Our lock keeps out truncation. */
static bool
is_in_table(Visitor *visitor, BlockNumber block)
{
	if (block >= visitor->known_pages)
		visitor->known_pages = RelationGetNumberOfBlocks(visitor->reader.table);
	return block < visitor->known_pages;
}

static int
end_of_run(const RowCheck *checks, int at, int count)
{
	BlockNumber block = checks[at].block;

	while (at < count && checks[at].block == block)
		at++;
	return at;
}

/* One block for each run of checks that share it.  Those past the table's end are judged here. */
static int
list_blocks(Visitor *visitor, RowCheck *checks, int count, BlockNumber *blocks)
{
	int			listed = 0;

	for (int at = 0; at < count; at++)
	{
		if (!is_in_table(visitor, checks[at].block))
			checks[at].verdict = ROW_DEAD;
		else if (at == 0 || checks[at].block != checks[at - 1].block)
			blocks[listed++] = checks[at].block;
	}
	return listed;
}

static bool
has_waited_for_disk(const Visitor *visitor)
{
	instr_time	elapsed;

	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, visitor->started);
	return INSTR_TIME_GET_MICROSEC(elapsed) >= (FIRST_STREAMED_VISIT - 1) * UNCACHED_VISIT_MICROSECONDS;
}

/* A run that two calls share is read twice, but is one visit. */
static void
begin_visit(Visitor *visitor, BlockNumber block, int blocks_left)
{
	bool		found;

	if (block == visitor->last_block)
		return;
	visitor->last_block = block;
	seen_insert(visitor->seen, block, &found);
	if (++visitor->reader.pages_visited != FIRST_STREAMED_VISIT || !visitor->reader.streaming)
		return;
	if (blocks_left >= FEWEST_STREAMED_VISITS)
		leafwatch_scan_look_ahead(visitor->reader.scanner);
	else if (has_waited_for_disk(visitor))
		leafwatch_scan_hint_ahead(visitor->reader.scanner);
}

void
leafwatch_visit(Visitor *visitor, RowCheck *checks, int count)
{
	TableReader *reader = &visitor->reader;
	BlockNumber *blocks = palloc(count * sizeof(BlockNumber));
	int			block_count = list_blocks(visitor, checks, count, blocks);
	BlockSource *source = leafwatch_block_list(blocks, block_count);

	if (reader->scanner == NULL)
	{
		reader->scanner = leafwatch_scan_begin(reader->table, source, false);
		visitor->seen = seen_create(CurrentMemoryContext, block_count, NULL);
		INSTR_TIME_SET_CURRENT(visitor->started);
	}
	else
		leafwatch_scan_restart(reader->scanner, source);

	for (int at = 0, end; at < count; at = end)
	{
		ScannedPage scanned;

		end = end_of_run(checks, at, count);
		if (checks[at].verdict != ROW_UNJUDGED)
			continue;
		begin_visit(visitor, checks[at].block, block_count--);
		if (!leafwatch_scan_next(reader->scanner, &scanned) || scanned.block != checks[at].block)
			elog(ERROR, "the visits to table \"%s\" fell out of step", RelationGetRelationName(reader->table));
		leafwatch_judge_page(reader, &scanned, checks, at, end);
		leafwatch_scan_release(reader->scanner);
	}
	pfree(source);
	pfree(blocks);
}

int64
leafwatch_distinct_pages(const Visitor *visitor)
{
	return visitor->seen == NULL ? 0 : visitor->seen->members;
}

const char *
leafwatch_visit_path(const Visitor *visitor)
{
	return visitor->reader.scanner == NULL ? "plain" : leafwatch_scan_path(visitor->reader.scanner);
}
