/*
 * visits.c
 *		Visits a table's pages in the order of an index's entries, as an index scan does.
 */
#include "postgres.h"

#include <sys/resource.h>

#include "common/hashfn.h"
#include "executor/instrument.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "visits.h"

/*
 * Looking ahead hides waits for a disk, and helps a little in shared buffers.
 * From the kernel's cache it only costs: to hand a read to an I/O worker or to
 * io_uring takes longer than to copy the page.  So visits start plainly, and
 * we add up roughly what looking ahead would have gained on each, until that
 * is worth two waits.
 */
#define GAIN_ON_DISK 256
#define GAIN_IN_SHARED_BUFFERS 1
#define GAIN_IN_KERNEL_CACHE (-32)
#define WORTHWHILE_GAIN (2 * GAIN_ON_DISK)

/* Asking the kernel after every read would slow cached ones down. */
#define FIRST_CHECKED_READ 3
#define READS_BETWEEN_CHECKS 32

/* Fewer reads cannot overlap enough to pay for a stream, and get hints to the kernel. */
#define FEWEST_STREAMED_VISITS 16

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
	return (Visitor) {.reader = {.table = table},.may_look_ahead = streaming,.last_block = InvalidBlockNumber};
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

/* A run that two calls share is read twice, but is one visit. */
static void
count_visit(Visitor *visitor, BlockNumber block)
{
	bool		found;

	if (block == visitor->last_block)
		return;
	visitor->last_block = block;
	seen_insert(visitor->seen, block, &found);
	visitor->reader.pages_visited++;
}

static int64
blocks_read_so_far(void)
{
	return pgBufferUsage.shared_blks_read + pgBufferUsage.local_blks_read;
}

/* A read that waits for a disk sleeps.  A clock could not tell that from a page fault or a busy processor. */
static int64
sleeps_so_far(void)
{
	struct rusage usage;

	return getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_nvcsw : 0;
}

/* Takes the read as cached, and corrects that at the next check. */
static void
weigh_read(Visitor *visitor)
{
	int64		earlier_sleeps = visitor->sleeps;

	if (++visitor->reads == 1)
	{
		visitor->sleeps = sleeps_so_far();
		return;
	}
	visitor->missed_gain += GAIN_IN_KERNEL_CACHE;
	if (visitor->reads % READS_BETWEEN_CHECKS != FIRST_CHECKED_READ)
		return;
	visitor->sleeps = sleeps_so_far();
	visitor->missed_gain += (visitor->sleeps - earlier_sleeps) * (GAIN_ON_DISK - GAIN_IN_KERNEL_CACHE);
	visitor->missed_gain = Max(visitor->missed_gain, 0);
}

static bool
read_and_weigh(Visitor *visitor, ScannedPage *scanned)
{
	int64		blocks_read = blocks_read_so_far();
	bool		found = leafwatch_scan_next(visitor->reader.scanner, scanned);

	if (blocks_read_so_far() > blocks_read)
		weigh_read(visitor);
	else
		visitor->missed_gain += GAIN_IN_SHARED_BUFFERS;
	return found;
}

/* Reads the next of blocks_left blocks, and starts to look ahead once that would pay. */
static bool
read_next(Visitor *visitor, int blocks_left, ScannedPage *scanned)
{
	PageScanner *scanner = visitor->reader.scanner;

	if (visitor->may_look_ahead)
	{
		if (visitor->missed_gain < WORTHWHILE_GAIN)
			return read_and_weigh(visitor, scanned);
		if (blocks_left >= FEWEST_STREAMED_VISITS)
			leafwatch_scan_look_ahead(scanner);
		else
			leafwatch_scan_hint_ahead(scanner);
		visitor->may_look_ahead = false;
	}
	return leafwatch_scan_next(scanner, scanned);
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
	}
	else
		leafwatch_scan_restart(reader->scanner, source);

	/* Waits for the index's pages, since the last call, say nothing of the table's. */
	visitor->reads = 0;

	for (int at = 0, end; at < count; at = end)
	{
		ScannedPage scanned;

		end = end_of_run(checks, at, count);
		if (checks[at].verdict != ROW_UNJUDGED)
			continue;
		count_visit(visitor, checks[at].block);
		if (!read_next(visitor, block_count--, &scanned) || scanned.block != checks[at].block)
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
