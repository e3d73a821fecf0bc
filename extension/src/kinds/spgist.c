/*
 * spgist.c
 *		Reads SP-GiST pages, and predicts what a build would make of their entries.
 *
 * A build writes one leaf tuple for each live row.  It writes no redirects, no
 * dead tuples and no inner tuples over nothing, but its own splits do leave
 * placeholders, which look just like those of VACUUM.  So unless the index is
 * still as it was built, we go by the operator class.
 */
#include "postgres.h"

#include <math.h>

#include "access/spgist_private.h"
#include "catalog/pg_am.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "kinds/splits.h"

enum
{
	INTERNAL_PAGES, LEAF_PAGES, EMPTY_PAGES, UNUSED_PAGES, PLACEHOLDER_ITEMS
};

enum
{
	SLOTS = FIRST_OWN_SUM,		/* on leaves that have entries */
	VACATED_SLOTS,				/* of those, left by a chain of entries that moved away */
};

/* Scattered deletes seldom leave so many placeholders in a row. */
#define LEAST_VACATED_RUN 32

#define PROBED_PAIRS 16

/* The metapage, and the roots for keys and for nulls. */
#define FIXED_PAGES (SPGIST_LAST_FIXED_BLKNO + 1)

/* A build ends with about so many pages that it has only begun to fill. */
#define OPEN_PAGES 3

/* The emptiest that we have seen a build leave its pages: points along a line. */
#define LEAST_FILL (1 / 3.0)

typedef struct SpgistBuild
{
	const SplitProfile *profile;
	double		as_built;		/* how far today's pages are the last build's, from 0 to 1 */
} SpgistBuild;

/* Leaf tuples over all pages, inner ones included, at the default fillfactor. */
static const SplitProfile profiles[] = {
	{"spg_quad_", {0.77, 0.12}, {0.7, 0.35}},
	{"spg_kd_", {0.68, 0.2}, {0.6, 0.35}},
	{"spg_box_", {0.72, 0.15}, {0.5, 0.3}},
	{"spg_range_", {0.56, 0.25}, {0.49, 0.25}},
	{"spg_text_", {0.79, 0.15}, {0.77, 0.25}},
	{"inet_spg_", {0.78, 0.3}, {0.7, 0.35}},
	{"", {0.68, 0.3}, {0.55, 0.4}},
};

static void
check_page(Relation index, const ScannedPage *scanned)
{
	leafwatch_check_special(index, scanned, sizeof(SpGistPageOpaqueData));
	if (SpGistPageGetOpaque(scanned->page)->spgist_page_id != SPGIST_PAGE_ID)
		leafwatch_report_damage(index, scanned->block, "It is not an SP-GiST page.");
}

static void
read_metapage(Relation index, const ScannedPage *scanned, int64 *counts)
{
	check_page(index, scanned);
	if (SpGistPageGetMeta(scanned->page)->magicNumber != SPGIST_MAGIC_NUMBER)
		leafwatch_report_damage(index, scanned->block, "It is not an SP-GiST metapage.");
}

static XLogRecPtr
lsn_at(PageScanner *scanner, BlockNumber block)
{
	return PageGetLSN(leafwatch_scan_block(scanner, block).page);
}

/*
 * A build ends by logging its pages, many to a record, so neighbours share an
 * LSN until one of them changes.  An unlogged index has no LSNs to tell by.
 */
static double
unchanged_share(Relation index)
{
	BlockNumber pairs = RelationGetNumberOfBlocks(index) / 2;
	int			probes = Min(pairs, PROBED_PAIRS);
	int			unchanged = 0;
	PageScanner *scanner;

	if (!RelationIsPermanent(index))
		return 0;
	scanner = leafwatch_scan_begin(index, leafwatch_block_range(0, 0), false);
	for (int at = 0; at < probes; at++)
	{
		BlockNumber block = 2 * (BlockNumber) ((at + 0.5) * pairs / probes);
		XLogRecPtr	lsn = lsn_at(scanner, block);

		unchanged += lsn == lsn_at(scanner, block + 1);
	}
	leafwatch_scan_end(scanner);
	return share_of(unchanged, probes);
}

static void *
begin(Relation index, Relation table, const ScannedPage *first)
{
	SpgistBuild *build;

	if (table == NULL)
		return NULL;
	build = palloc(sizeof(SpgistBuild));
	build->profile = leafwatch_split_profile(index, SPGIST_PICKSPLIT_PROC, profiles);
	build->as_built = share_of(unchanged_share(index) - 0.75, 0.25);
	return build;
}

static void
read_leaf(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	OffsetNumber slots = PageGetMaxOffsetNumber(scanned->page);
	LeafRows	rows = {0};
	int			run = 0;
	int			vacated = 0;
	bool		has_lost_chain = false;

	for (OffsetNumber offset = FirstOffsetNumber; offset <= slots; offset++)
	{
		SpGistLeafTuple tuple = leafwatch_item_at(index, scanned, offset, SGDTSIZE);

		if (tuple->size != ItemIdGetLength(PageGetItemId(scanned->page, offset)))
			leafwatch_report_damage(index, scanned->block, "A line pointer does not match a tuple.");
		if (tuple->tupstate == SPGIST_LIVE)
			leafwatch_add_leaf_entry(facts, &rows, &tuple->heapPtr, tuple->size);
		has_lost_chain |= tuple->tupstate == SPGIST_DEAD;
		run = tuple->tupstate == SPGIST_LIVE ? 0 : run + 1;
		if (run >= LEAST_VACATED_RUN)
			vacated += run == LEAST_VACATED_RUN ? run : 1;
	}
	leafwatch_end_leaf(facts, &rows);
	if (rows.count > 0 && !has_lost_chain)
	{
		facts->sums[SLOTS] = slots;
		facts->sums[VACATED_SLOTS] = vacated;
	}
}

/* SP-GiST deletes no page: it reuses those that VACUUM has emptied. */
static void
read_page(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	Page		page = scanned->page;

	if (PageIsNew(page))
	{
		facts->counts[UNUSED_PAGES] = 1;
		count_as_free(facts, sizeof(SpGistPageOpaqueData));
		return;
	}

	check_page(index, scanned);
	measure_space(facts, page);
	if (PageIsEmpty(page))
		facts->counts[EMPTY_PAGES] = 1;
	else
		facts->counts[SpGistPageIsLeaf(page) ? LEAF_PAGES : INTERNAL_PAGES] = 1;
	facts->is_free = PageIsEmpty(page) && !SpGistBlockIsRoot(scanned->block);
	facts->counts[PLACEHOLDER_ITEMS] = SpGistPageGetOpaque(page)->nPlaceholder;
	if (SpGistPageIsLeaf(page) && facts->entries != NULL)
		read_leaf(index, scanned, facts);
}

static Fill
usual_fill(Relation index, const SplitProfile *profile, const IndexTotals *totals)
{
	Fill		ordered = profile->ordered;
	Fill		fill;

	/* The fillfactor decides only where a chain starts, and the chain then grows past it. */
	double		reserve = Max(0.75, Min(1.1, 1 + 0.008 * (SpGistGetFillFactor(index) - SPGIST_DEFAULT_FILLFACTOR)));

	/* Keys that come in order never return to the room that a split leaves behind. */
	ordered.share = Max(LEAST_FILL, ordered.share * (1 - share_of(totals->sums[VACATED_SLOTS], totals->sums[SLOTS])));
	fill = blend_fills(ordered, profile->scattered, leafwatch_row_scatter(totals));
	return (Fill) {fill.share * reserve, fill.doubt + fabs(1 - reserve) / 3};
}

static Prediction
predict(Relation index, void *state, const IndexTotals *totals)
{
	const SpgistBuild *build = state;
	const double *counts = totals->counts;
	double		pages = 1 + counts[INTERNAL_PAGES] + counts[LEAF_PAGES] + counts[EMPTY_PAGES] + counts[UNUSED_PAGES];
	double		live_bytes = totals->groups[0].bytes;
	double		live_share = share_of(live_bytes, totals->sums[ENTRY_BYTES]);
	Fill		fill = usual_fill(index, build->profile, totals);
	double		overhead = FIXED_PAGES + OPEN_PAGES;
	double		in_proportion = Min(pages, overhead) + live_share * Max(0, pages - overhead);
	double		by_class = overhead + live_bytes / (fill.share * SPGIST_PAGE_CAPACITY);
	double		rebuilt;

	if (live_bytes <= SPGIST_PAGE_CAPACITY)
		return (Prediction) {FIXED_PAGES, 0};

	/* Pages that are fuller than expected show what the class can do. */
	rebuilt = build->as_built * in_proportion + (1 - build->as_built) * Min(by_class, in_proportion);
	return (Prediction) {rint(rebuilt), (1 - build->as_built * live_share) * (fill.doubt * rebuilt + OPEN_PAGES)};
}

const IndexKind leafwatch_spgist_kind = {
	.access_method = SPGIST_AM_OID,
	.count_names = {"internal_pages", "leaf_pages", "empty_pages", "unused_pages", "placeholder_items"},
	.read_metapage = read_metapage,
	.read_page = read_page,
	.begin = begin,
	.predict = predict,
};
