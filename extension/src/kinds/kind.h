/*
 * kind.h
 *		What leafwatch_pages and leafwatch_predict need from the reader of one access method.
 *
 * A prediction takes three steps.  The reader reports the entries of each page
 * that a build would write if all their rows were alive.  The core checks a
 * sample of them against the table, and scales what it finds to the whole
 * index.  The kind then turns those totals into pages.
 */
#ifndef LEAFWATCH_KIND_H
#define LEAFWATCH_KIND_H

#include "storage/itemptr.h"

#include "index.h"

#define MAX_COUNTS 12
#define MAX_SUMS 12
#define MAX_GROUPS 16

/* Of an entry with more rows, the core checks this many, in pairs of neighbours. */
#define CHECKED_ROWS 32

/* Something that a build writes for as long as one of its rows is alive. */
typedef struct Entry
{
	int			group;			/* the kind's own classes, which are totalled apart */
	int			row_count;
	float		bytes;			/* also sets its chance of being checked */
	bool		is_recount;		/* another entry has these rows too, and counts them */
	float		details[3];		/* for surviving_bytes */
} Entry;

typedef struct PageFacts
{
	int			counts[MAX_COUNTS]; /* in the order of count_names */
	double		sums[MAX_SUMS]; /* whatever else predict needs added up; never negative */
	Size		free_bytes;
	Size		capacity_bytes; /* 0 for a page that is only bookkeeping */
	bool		is_free;

	/* Set by the core. */
	void	   *state;			/* from begin */
	struct EntrySample *entries;	/* NULL unless a prediction is wanted */
} PageFacts;

typedef struct GroupTotals
{
	double		entries;
	double		rows;
	double		bytes;
} GroupTotals;

/* Estimates for the whole index.  They are finite and not negative, but need not agree with each other. */
typedef struct IndexTotals
{
	double		counts[MAX_COUNTS];
	double		sums[MAX_SUMS];
	GroupTotals groups[MAX_GROUPS];
} IndexTotals;

typedef struct Prediction
{
	double		pages;			/* with the metapage; NaN if there is no telling */
	double		margin_pages;	/* of the kind's model alone: the core adds that of sampling */
} Prediction;

typedef struct IndexKind
{
	Oid			access_method;	/* InvalidOid if an extension brings it */
	const char *count_names[MAX_COUNTS];

	/* Checks block 0, and gives what only it knows.  NULL if that is an ordinary page. */
	void		(*read_metapage) (Relation index, const ScannedPage *scanned, int64 *counts);

	/* The facts start at zero. */
	void		(*read_page) (Relation index, const ScannedPage *scanned, PageFacts *facts);

	/* The rest are optional. */

	/*
	 * Called once, whatever the range, with an unlocked copy of block 0 that
	 * read_metapage has passed.  The table is NULL unless a prediction is wanted.
	 */
	void	   *(*begin) (Relation index, Relation table, const ScannedPage *first);

	/*
	 * Called a few times, with no page locked: for the live entries, for all of
	 * them, and for totals at both ends of their margin.  The counts and sums
	 * are the same for live entries as for all.
	 */
	Prediction	(*predict) (Relation index, void *state, const IndexTotals *totals);

	/*
	 * What remains of an entry of which some checked rows are dead, and some
	 * alive: those whose bits are set.  Without this, all of it remains.
	 */
	double		(*surviving_bytes) (const Entry *entry, uint32 alive, int checked_rows);

	/* Without a fixed OID: the access method's name, and the extension that it must belong to. */
	const char *name;
	const char *extension;
} IndexKind;

/* Does nothing unless a prediction is wanted.  The rows need not outlive the call. */
extern void leafwatch_add_entry(PageFacts *facts, Entry entry, const ItemPointerData *rows);

/*
 * For a reader that must follow a link, only while predicting.  It lets go of
 * the page being read, so the other may have changed its role since.  False if
 * the block is past the end.
 */
extern bool leafwatch_read_linked(PageFacts *facts, BlockNumber block, ScannedPage *linked);

/* The item of a line pointer.  Reports damage unless it is aligned, lies within the page, and has least_bytes. */
extern void *leafwatch_item_at(Relation index, const ScannedPage *scanned, OffsetNumber offset, Size least_bytes);

extern const IndexKind leafwatch_brin_kind;
extern const IndexKind leafwatch_gin_kind;
extern const IndexKind leafwatch_gist_kind;
extern const IndexKind leafwatch_hash_kind;
extern const IndexKind leafwatch_hnsw_kind;
extern const IndexKind leafwatch_ivfflat_kind;
extern const IndexKind leafwatch_spgist_kind;

/* For a page that holds tuples. */
static inline void
measure_space(PageFacts *facts, Page page)
{
	facts->capacity_bytes = BLCKSZ - SizeOfPageHeaderData - PageGetSpecialSize(page);
	facts->free_bytes = Min(PageGetExactFreeSpace(page), facts->capacity_bytes);
}

/* For a page that is deleted or was never used. */
static inline void
count_as_free(PageFacts *facts, Size special_bytes)
{
	facts->free_bytes = facts->capacity_bytes = BLCKSZ - SizeOfPageHeaderData - MAXALIGN(special_bytes);
	facts->is_free = true;
}

#endif							/* LEAFWATCH_KIND_H */
