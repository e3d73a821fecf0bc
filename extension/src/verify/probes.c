/*
 * probes.c
 *		Makes the queued visits to other pages, in the order of the file.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "verify/check.h"

#define FIRST_CAPACITY 1024

#define ST_SORT sort_by_target
#define ST_ELEMENT_TYPE Probe
#define ST_COMPARE(a, b) (((a)->target.block > (b)->target.block) - ((a)->target.block < (b)->target.block))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

typedef struct QueueRun
{
	Check	   *check;
	ProbeQueue *queue;
	int			at;
} QueueRun;

void
leafwatch_queue_probe(Check *check, ProbeQueue *queue, Probe probe)
{
	if (queue->count == queue->capacity)
	{
		queue->capacity = Max(2 * queue->capacity, FIRST_CAPACITY);
		queue->probes = queue->count > 0 ? repalloc(queue->probes, queue->capacity * sizeof(Probe)) :
			MemoryContextAlloc(check->probe_memory, queue->capacity * sizeof(Probe));
	}
	queue->probes[queue->count++] = probe;
}

static void
run_probes_of_page(void *argument, const ScannedPage *page)
{
	QueueRun   *run = argument;
	ProbeQueue *queue = run->queue;

	for (; run->at < queue->count && queue->probes[run->at].target.block == page->block; run->at++)
	{
		MemoryContext before = MemoryContextSwitchTo(run->check->page_memory);

		CHECK_FOR_INTERRUPTS();
		queue->run(run->check, &queue->probes[run->at], page);
		MemoryContextSwitchTo(before);
		MemoryContextReset(run->check->page_memory);
	}
}

static void
run_queue(Check *check, ProbeQueue *queue)
{
	QueueRun	run = {check, queue};
	BlockNumber *blocks = palloc(queue->count * sizeof(BlockNumber));
	int			block_count = 0;

	sort_by_target(queue->probes, queue->count);
	for (int at = 0; at < queue->count; at++)
	{
		if (at == 0 || queue->probes[at].target.block != blocks[block_count - 1])
			blocks[block_count++] = queue->probes[at].target.block;
	}
	leafwatch_stream_pages(queue->file, blocks, block_count, run_probes_of_page, &run);
	queue->count = queue->capacity = 0;
	pfree(blocks);
}

void
leafwatch_run_probes(Check *check)
{
	run_queue(check, &check->right_siblings);
	run_queue(check, &check->rows_of_entries);
	run_queue(check, &check->leaves_of_rows);
	MemoryContextReset(check->probe_memory);
}
