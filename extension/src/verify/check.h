/*
 * check.h
 *		One check of an index against its table.
 *
 * It has two sides.  One reads the table's pages and looks for their rows in
 * the index.  The other reads the index's pages and looks at the rows that
 * their entries point at.  Each queues its visits to other pages as probes,
 * so that those can be read in order and streamed.
 *
 * The snapshot is older than every page that we read.  So a visible row's
 * entry is there and stays, and a slot that is reused after we copied its
 * entry holds nothing visible.
 */
#ifndef LEAFWATCH_VERIFY_CHECK_H
#define LEAFWATCH_VERIFY_CHECK_H

#include "access/xlogdefs.h"
#include "nodes/bitmapset.h"
#include "utils/snapshot.h"

#include "random.h"
#include "verify/faults.h"
#include "verify/rows.h"

typedef struct Check Check;

typedef struct Probe
{
	Place		target;			/* its block is the one to read */
	Place		origin;
	bool		routed;			/* searches are known to lead to the origin */
	ItemPointerData high_row;	/* for a sibling: the high key's, or zeros */
	const Key  *key;			/* in the check's probe_memory */
} Probe;

typedef struct ProbeQueue
{
	PageFile   *file;
	void		(*run) (Check *check, const Probe *probe, const ScannedPage *target);
	Probe	   *probes;
	int			count;
	int			capacity;
} ProbeQueue;

/* A unit is an entry on the index's side, and a visible row that should have one on the table's. */
typedef struct Side
{
	PageFile   *file;
	int			(*count_units) (Check *check, const ScannedPage *page);
	void		(*check_page) (Check *check, const ScannedPage *page);
	bool		(*is_known_empty) (Check *check, BlockNumber block);	/* or NULL; a sample need not read those */

	/* What to read: the listed blocks if there is a list, and otherwise the range. */
	BlockNumber first;
	BlockNumber end;
	BlockNumber *listed;
	int			listed_count;

	/* The round under way. */
	double		rate;			/* each unit's chance to be checked, once its page is read */
	bool		exhaustive;		/* it takes every unit of the range */

	int64		pages;			/* drawn */
	int64		unread_pages;	/* of those */
	int64		units;			/* on those pages */
	int			fullest;		/* the most units seen on any page */
	int64		checked;
	int64		visible;		/* of those */
	double		draws;			/* how many independent units they are worth */
	double		estimated_units;	/* in the range */
} Side;

struct Check
{
	Tree	   *tree;
	PageFile	table;
	Snapshot	snapshot;
	RowKeys    *row_keys;
	Random		random;
	int			wanted_draws;	/* 0 checks everything */
	bool		checks_uniqueness;

	Side		rows;
	Side		entries;
	int64		ordered_entries;	/* on the leaves whose order was checked */
	int64		skipped_rows;
	Buffer		visibility_map;
	int64		map_hits;		/* the same few buffers over and over, so left out of the cost */
	Faults		faults;

	ProbeQueue	leaves_of_rows;
	ProbeQueue	rows_of_entries;
	ProbeQueue	right_siblings;
	MemoryContext probe_memory;
	MemoryContext page_memory;	/* current, and reset after each page or probe */

	/* For following page splits. */
	XLogRecPtr	changed_since;	/* the start of the first piece */
	BlockNumber planned_pages;	/* the size of the index when the call began */
	Bitmapset  *checked_leaves;
};

/* Chooses among one page's units, which it is asked about in turn. */
typedef struct Picker
{
	Random	   *random;
	int			wanted;
	int			left;
} Picker;

/* rounds.c */
extern void leafwatch_check_side(Check *check, Side *side);
extern Picker leafwatch_begin_picking(Check *check, Side *side, int units);

static inline bool
pick(Picker *picker)
{
	bool		picked = picker->wanted > 0 && random_below(picker->random, picker->left--) < picker->wanted;

	picker->wanted -= picked;
	return picked;
}

/* probes.c */
extern void leafwatch_queue_probe(Check *check, ProbeQueue *queue, Probe probe);
extern void leafwatch_run_probes(Check *check);

/* table_side.c and index_side.c */
extern void leafwatch_set_up_table_side(Check *check);
extern void leafwatch_set_up_index_side(Check *check);

/* order.c.  The first is false if it found a fault. */
extern bool leafwatch_check_order(Check *check, const ScannedPage *page);
extern void leafwatch_check_sibling(Check *check, const Probe *probe, const ScannedPage *right);

#endif							/* LEAFWATCH_VERIFY_CHECK_H */
