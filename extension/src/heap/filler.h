/*
 * filler.h
 *		Counts the pages that a rewrite fills.
 *
 * A rewrite keeps the tuples in their order, and never goes back to a page.
 * It starts a new one when the next tuple would cut into the space that
 * fillfactor reserves.  It writes the TOAST table in the same way.
 */
#ifndef LEAFWATCH_HEAP_FILLER_H
#define LEAFWATCH_HEAP_FILLER_H

#include "storage/bufpage.h"

typedef struct Filler
{
	int			capacity_bytes;
	int			used_bytes;		/* of the open page */
	int64		closed_pages;
} Filler;

/* What a tuple takes of a page, with its line pointer. */
static inline int
item_bytes(int tuple_bytes)
{
	return MAXALIGN(tuple_bytes) + sizeof(ItemIdData);
}

static inline Filler
filler_begin(int reserved_bytes)
{
	return (Filler) {.capacity_bytes = BLCKSZ - SizeOfPageHeaderData - reserved_bytes};
}

/* An empty page takes any tuple, whatever the reserve. */
static inline void
filler_add(Filler *filler, int tuple_bytes)
{
	int			bytes = item_bytes(tuple_bytes);

	if (filler->used_bytes > 0 && filler->used_bytes + bytes > filler->capacity_bytes)
	{
		filler->closed_pages++;
		filler->used_bytes = 0;
	}
	filler->used_bytes += bytes;
}

/* The same for a run of equal tuples, in constant time.  One must fit an empty page. */
static inline void
filler_add_run(Filler *filler, int tuple_bytes, int count)
{
	int			bytes = item_bytes(tuple_bytes);
	int			per_page = filler->capacity_bytes / bytes;
	int			left_over = count - (filler->capacity_bytes - filler->used_bytes) / bytes;

	if (left_over <= 0)
		filler->used_bytes += count * bytes;
	else
	{
		filler->closed_pages += 1 + (left_over - 1) / per_page;
		filler->used_bytes = (1 + (left_over - 1) % per_page) * bytes;
	}
}

/* The size so far.  The open page counts by the share that is used, so that parts of a table add up. */
static inline double
filler_bytes(const Filler *filler)
{
	return BLCKSZ * (filler->closed_pages + Min(1.0, (double) filler->used_bytes / filler->capacity_bytes));
}

#endif							/* LEAFWATCH_HEAP_FILLER_H */
