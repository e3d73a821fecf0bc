/*
 * scanner.c
 *		Yields a relation's pages, through a read stream or one at a time.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/spccache.h"

#include "compat.h"
#include "scanner.h"

#define MAX_PREFETCH_BLOCKS 64

/* Blocks that the kernel has been told of, oldest first, in a circle. */
typedef struct Prefetched
{
	int			distance;		/* 0 gives no hints */
	int			oldest;
	int			count;
	BlockNumber blocks[MAX_PREFETCH_BLOCKS];
} Prefetched;

struct PageScanner
{
	Relation	rel;
	BlockSource *blocks;
	BufferAccessStrategy ring;	/* spares the rest of shared buffers */
	ReadStream *stream;			/* or NULL */
	Prefetched	prefetched;
	Buffer		upcoming;		/* pinned, one ahead on the stream, or invalid */
	Buffer		current;		/* pinned and share-locked, or invalid */
};

static BlockNumber
feed_stream(ReadStream *stream, void *callback_state, void *per_buffer_data)
{
	PageScanner *scanner = callback_state;

	return scanner->blocks->next(scanner->blocks);
}

static ReadStream *
begin_stream(PageScanner *scanner)
{
	/* Batching is safe because a BlockSource never waits. */
	int			flags = READ_STREAM_FULL | READ_STREAM_USE_BATCHING;

	/* As ANALYZE's sample does: on 17, ordinary reads look ahead by one I/O. */
	if (scanner->blocks->scattered)
		flags |= READ_STREAM_MAINTENANCE;
	return read_stream_begin_relation(flags, scanner->ring, scanner->rel, MAIN_FORKNUM,
									  feed_stream, scanner, 0);
}

static int
prefetch_distance(Relation rel)
{
	int			concurrency = get_tablespace_maintenance_io_concurrency(rel->rd_rel->reltablespace);

	return Min(concurrency, MAX_PREFETCH_BLOCKS);
}

void
leafwatch_scan_hint_ahead(PageScanner *scanner)
{
	/* Hints for consecutive blocks would only get in the way of the kernel's read-ahead. */
	if (scanner->blocks->scattered)
		scanner->prefetched.distance = prefetch_distance(scanner->rel);
}

void
leafwatch_scan_look_ahead(PageScanner *scanner)
{
	if (HAVE_READ_STREAMS)
		scanner->stream = begin_stream(scanner);
	else
		leafwatch_scan_hint_ahead(scanner);
}

PageScanner *
leafwatch_scan_begin(Relation rel, BlockSource *blocks, bool streaming)
{
	PageScanner *scanner = palloc0(sizeof(PageScanner));

	scanner->rel = rel;
	scanner->blocks = blocks;
	scanner->ring = GetAccessStrategy(BAS_BULKREAD);
	scanner->upcoming = scanner->current = InvalidBuffer;
	if (streaming)
		leafwatch_scan_look_ahead(scanner);
	return scanner;
}

const char *
leafwatch_scan_path(const PageScanner *scanner)
{
	if (scanner->stream != NULL)
		return "stream";
	return scanner->prefetched.distance > 0 ? "prefetch" : "plain";
}

static BlockNumber
next_prefetched(PageScanner *scanner)
{
	Prefetched *ahead = &scanner->prefetched;
	BlockNumber block;

	while (ahead->count < ahead->distance &&
		   BlockNumberIsValid(block = scanner->blocks->next(scanner->blocks)))
	{
		PrefetchBuffer(scanner->rel, MAIN_FORKNUM, block);
		ahead->blocks[(ahead->oldest + ahead->count++) % MAX_PREFETCH_BLOCKS] = block;
	}
	if (ahead->count == 0)
		return InvalidBlockNumber;

	block = ahead->blocks[ahead->oldest];
	ahead->oldest = (ahead->oldest + 1) % MAX_PREFETCH_BLOCKS;
	ahead->count--;
	return block;
}

static Buffer
pin_block(PageScanner *scanner, BlockNumber block)
{
	return ReadBufferExtended(scanner->rel, MAIN_FORKNUM, block, RBM_NORMAL, scanner->ring);
}

/* Every reader starts with the two ends of a page, and would wait for memory twice in a row. */
static pg_attribute_always_inline void
warm_page_ends(Buffer buffer)
{
	if (BufferIsValid(buffer))
	{
		warm_cache_line(BufferGetPage(buffer));
		warm_cache_line((char *) BufferGetPage(buffer) + BLCKSZ - 1);
	}
}

/* Staying one page ahead gives the processor time to fetch it. */
static Buffer
pin_from_stream(PageScanner *scanner)
{
	Buffer		buffer = BufferIsValid(scanner->upcoming) ?
		scanner->upcoming : read_stream_next_buffer(scanner->stream, NULL);

	scanner->upcoming = BufferIsValid(buffer) ? read_stream_next_buffer(scanner->stream, NULL) : InvalidBuffer;
	warm_page_ends(scanner->upcoming);
	return buffer;
}

static void
drop_upcoming(PageScanner *scanner)
{
	if (BufferIsValid(scanner->upcoming))
		ReleaseBuffer(scanner->upcoming);
	scanner->upcoming = InvalidBuffer;
}

static Buffer
pin_next(PageScanner *scanner)
{
	BlockNumber block;

	if (scanner->stream != NULL)
		return pin_from_stream(scanner);

	block = scanner->prefetched.distance > 0 ?
		next_prefetched(scanner) : scanner->blocks->next(scanner->blocks);
	return BlockNumberIsValid(block) ? pin_block(scanner, block) : InvalidBuffer;
}

/* In this order: interrupts are ignored while a page is locked. */
void
leafwatch_scan_release(PageScanner *scanner)
{
	if (BufferIsValid(scanner->current))
		UnlockReleaseBuffer(scanner->current);
	scanner->current = InvalidBuffer;
	CHECK_FOR_INTERRUPTS();
}

static ScannedPage
lock_current(PageScanner *scanner)
{
	warm_page_ends(scanner->current);
	LockBuffer(scanner->current, BUFFER_LOCK_SHARE);
	return (ScannedPage) {
		.block = BufferGetBlockNumber(scanner->current),
		.page = BufferGetPage(scanner->current),
		.upcoming = BufferIsValid(scanner->upcoming) ? BufferGetBlock(scanner->upcoming) : NULL,
	};
}

bool
leafwatch_scan_next(PageScanner *scanner, ScannedPage *scanned)
{
	leafwatch_scan_release(scanner);
	scanner->current = pin_next(scanner);
	if (!BufferIsValid(scanner->current))
		return false;
	*scanned = lock_current(scanner);
	return true;
}

ScannedPage
leafwatch_scan_block(PageScanner *scanner, BlockNumber block)
{
	leafwatch_scan_release(scanner);
	scanner->current = pin_block(scanner, block);
	return lock_current(scanner);
}

void
leafwatch_scan_restart(PageScanner *scanner, BlockSource *blocks)
{
	leafwatch_scan_release(scanner);
	drop_upcoming(scanner);
	if (scanner->stream != NULL)
		read_stream_reset(scanner->stream);
	scanner->prefetched.count = 0;
	scanner->blocks = blocks;
}

void
leafwatch_scan_end(PageScanner *scanner)
{
	leafwatch_scan_release(scanner);
	drop_upcoming(scanner);
	if (scanner->stream != NULL)
		read_stream_end(scanner->stream);
	FreeAccessStrategy(scanner->ring);
	pfree(scanner);
}
