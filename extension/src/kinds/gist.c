/*
 * gist.c
 *		Reads GiST pages, and predicts what a build would make of their entries.
 *
 * A build writes one leaf entry for each live row, so the question is how full
 * it leaves the leaves.  The best witnesses are the intact leaves, from which
 * VACUUM has taken nothing since they were split.  Where those are few, or a
 * build would not split as they were, we go by the operator class.
 */
#include "postgres.h"

#include <math.h>

#include "access/gist_private.h"
#include "catalog/pg_am.h"
#include "utils/rel.h"

#include "compat.h"
#include "kinds/splits.h"

enum
{
	INTERNAL_PAGES, LEAF_PAGES, DELETED_PAGES, UNUSED_PAGES, LEAF_ITEMS
};

enum
{
	INTACT_LEAVES = FIRST_OWN_SUM,
	INTACT_BYTES,
	EVEN_LEAVES,				/* intact, and just full or just half full */
	ONE_WIDTH_LEAVES,			/* all their entries are of one size */
	LATER_LEAVES,				/* split off since the build */
	FURTHER_SPLITS,				/* of leaves that are fuller than the fillfactor */
};

typedef enum BuildMethod
{
	BUILD_INSERTS,				/* one row after another, with or without buffers */
	BUILD_PACKS,				/* sorts, and fills each page to the fillfactor */
	BUILD_SPLITS,				/* sorts, and splits four pages' worth until the parts fit */
} BuildMethod;

typedef struct GistBuild
{
	BuildMethod method;
	double		fillfactor;		/* as a share */
	const SplitProfile *profile;
	bool		splits_in_halves;
} GistBuild;

/* Of a build by inserts, at a fillfactor of 100. */
static const SplitProfile profiles[] = {
	{"gbt_", {0.7, 0.25}, {0.5, 0.12}}, /* btree_gist */
	{"gist_box_", {0.67, 0.1}, {0.52, 0.2}},
	{"range_gist_", {0.68, 0.1}, {0.52, 0.15}},
	{"inet_gist_", {0.66, 0.22}, {0.74, 0.22}},
	{"gtrgm_", {0.68, 0.25}, {0.78, 0.25}},
	{"gtsvector_", {0.85, 0.3}, {0.93, 0.25}},
	{"g_intbig_", {0.85, 0.3}, {0.93, 0.25}},	/* intarray */
	{"ghstore_", {0.85, 0.3}, {0.93, 0.25}},
	{"", {0.63, 0.25}, {0.58, 0.4}},
};

#define BTREE_GIST_PROFILE (&profiles[0])

/* In the order in which the server decides. */
static BuildMethod
build_method(Relation index)
{
	const GiSTOptions *options = (const GiSTOptions *) index->rd_options;

	if (options != NULL && options->buffering_mode == GIST_OPTION_BUFFERING_ON)
		return BUILD_INSERTS;
	for (int column = 1; column <= IndexRelationGetNumberOfKeyAttributes(index); column++)
	{
		if (!OidIsValid(index_getprocid(index, column, GIST_SORTSUPPORT_PROC)))
			return BUILD_INSERTS;
	}
	return SORTED_GIST_BUILD_PACKS ? BUILD_PACKS : BUILD_SPLITS;
}

static void *
begin(Relation index, Relation table, const ScannedPage *first)
{
	const GiSTOptions *options = (const GiSTOptions *) index->rd_options;
	GistBuild  *build = palloc(sizeof(GistBuild));

	build->method = build_method(index);
	build->fillfactor = (options != NULL ? options->fillfactor : GIST_DEFAULT_FILLFACTOR) / 100.0;
	build->profile = leafwatch_split_profile(index, GIST_PICKSPLIT_PROC, profiles);
	build->splits_in_halves = build->profile == BTREE_GIST_PROFILE && IndexRelationGetNumberOfKeyAttributes(index) == 1;
	return build;
}

/* A split stamps each part but the last with an NSN.  A build by inserts has a stamp of its own. */
static bool
was_split_later(const GistBuild *build, Page leaf)
{
	return GistPageGetNSN(leaf) > (build->method == BUILD_INSERTS ? GistBuildLSN : InvalidXLogRecPtr);
}

/* Removing entries leaves their line pointers behind in the free space, which a split clears. */
static bool
was_thinned(Page leaf)
{
	PageHeader	header = (PageHeader) leaf;
	ItemId		next = PageGetItemId(leaf, PageGetMaxOffsetNumber(leaf) + 1);

	return (GistPageGetOpaque(leaf)->flags & F_TUPLES_DELETED) != 0 ||
		(header->pd_lower + sizeof(ItemIdData) <= header->pd_upper && ItemIdIsUsed(next));
}

static void
read_leaf(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	const GistBuild *build = facts->state;
	Page		page = scanned->page;
	LeafRows	rows = {0};
	Size		widest = 0;
	double		bytes;

	for (OffsetNumber offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(page); offset++)
	{
		IndexTuple	tuple = leafwatch_item_at(index, scanned, offset, sizeof(IndexTupleData));

		if (IndexTupleSize(tuple) != ItemIdGetLength(PageGetItemId(page, offset)))
			leafwatch_report_damage(index, scanned->block, "A line pointer does not match a tuple.");
		leafwatch_add_leaf_entry(facts, &rows, &tuple->t_tid, IndexTupleSize(tuple));
		widest = Max(widest, MAXALIGN(IndexTupleSize(tuple)) + sizeof(ItemIdData));
	}
	leafwatch_end_leaf(facts, &rows);

	bytes = facts->sums[ENTRY_BYTES];
	facts->sums[ONE_WIDTH_LEAVES] = bytes == rows.count * widest;
	facts->sums[LATER_LEAVES] = was_split_later(build, page);
	if (bytes > build->fillfactor * GiSTPageSize + widest)
		facts->sums[FURTHER_SPLITS] = Max(1, bytes / (build->fillfactor * GiSTPageSize * build->profile->scattered.share) - 1);
	if (was_thinned(page))
		return;
	facts->sums[INTACT_LEAVES] = 1;
	facts->sums[INTACT_BYTES] = bytes;
	facts->sums[EVEN_LEAVES] = Min(GiSTPageSize - bytes, fabs(GiSTPageSize / 2.0 - bytes)) < 2 * widest;
}

static void
read_page(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	Page		page = scanned->page;

	if (!PageIsNew(page))
	{
		leafwatch_check_special(index, scanned, sizeof(GISTPageOpaqueData));
		if (GistPageGetOpaque(page)->gist_page_id != GIST_PAGE_ID)
			leafwatch_report_damage(index, scanned->block, "It is not a GiST page.");
	}
	if (PageIsNew(page) || GistPageIsDeleted(page))
	{
		facts->counts[PageIsNew(page) ? UNUSED_PAGES : DELETED_PAGES] = 1;
		count_as_free(facts, sizeof(GISTPageOpaqueData));
		return;
	}

	measure_space(facts, page);
	facts->counts[GistPageIsLeaf(page) ? LEAF_PAGES : INTERNAL_PAGES] = 1;
	facts->counts[LEAF_ITEMS] = GistPageIsLeaf(page) ? PageGetMaxOffsetNumber(page) : 0;
	if (GistPageIsLeaf(page) && facts->entries != NULL)
		read_leaf(index, scanned, facts);
}

/*
 * Four pages' worth fits four pages only if it is cut exactly in half twice,
 * and otherwise takes about six.  btree_gist halves by count, which is exact
 * for entries of one width.  Other classes do so only for evenly spaced keys,
 * and then their leaves are even too, until rows go missing.
 */
static Fill
fill_of_sorted_splits(const GistBuild *build, const IndexTotals *totals, double live_share)
{
	double		leaves = totals->counts[LEAF_PAGES];
	double		evenness = pow(live_share, 4) * share_of(share_of(totals->sums[EVEN_LEAVES], leaves) - 0.6, 0.3);
	Fill		exact = {0.99, 0.08};
	Fill		uneven = blend_fills((Fill) {0.68, 0.33}, (Fill) {0.68, 0.1}, leafwatch_row_scatter(totals));

	if (build->profile == BTREE_GIST_PROFILE)
	{
		uneven = (Fill) {0.72, 0.3};
		evenness = (build->splits_in_halves ? 1 : evenness) * share_of(totals->sums[ONE_WIDTH_LEAVES], leaves);
	}
	return blend_fills(uneven, exact, evenness);
}

static Fill
usual_fill(const GistBuild *build, const IndexTotals *totals, double live_share)
{
	/* A few ordered passes over the keys, as after updates, fill halved leaves as well as scattered rows do. */
	double		scatter = Min(1, leafwatch_row_scatter(totals) * (build->splits_in_halves ? 2 : 1));
	Fill		fill;

	if (build->method == BUILD_PACKS)
		return (Fill) {build->fillfactor - 0.005, 0.03};
	if (build->method == BUILD_SPLITS)
		return fill_of_sorted_splits(build, totals, live_share);
	fill = blend_fills(build->profile->ordered, build->profile->scattered, scatter);
	fill.share *= build->fillfactor;
	return fill;
}

/*
 * Inserts split as a build by inserts does, but ignore the fillfactor.  With
 * scattered rows, the build would also have split the leaves that are fuller
 * than that.  With ordered rows, it would have made each of its splits sooner.
 */
static double
fillfactor_effect(const GistBuild *build, const IndexTotals *totals)
{
	double		leaves = totals->counts[LEAF_PAGES];
	double		scattered = share_of(leaves, leaves + totals->sums[FURTHER_SPLITS]);
	double		ordered = 1 - share_of(totals->sums[LATER_LEAVES], leaves) * (1 - build->fillfactor);

	return ordered + leafwatch_row_scatter(totals) * (scattered - ordered);
}

static Fill
build_fill(const GistBuild *build, const IndexTotals *totals, double live_share)
{
	const double *sums = totals->sums;
	double		leaves = totals->counts[LEAF_PAGES];
	double		later_share = share_of(sums[LATER_LEAVES], leaves);
	double		trust = share_of(sums[INTACT_LEAVES], leaves);
	double		reserve = build->method == BUILD_INSERTS ? fillfactor_effect(build, totals) : 1;
	double		least = reserve * share_of(sums[ENTRY_BYTES], leaves * GiSTPageSize);
	Fill		fill = usual_fill(build, totals, live_share);
	Fill		seen = {
		reserve * share_of(sums[INTACT_BYTES], sums[INTACT_LEAVES] * GiSTPageSize),
		fill.doubt * Max(1 - live_share, later_share / 2)
	};

	/* Only a sorted build of nearly the same rows shows what the next one will do. */
	if (build->method != BUILD_INSERTS)
	{
		trust *= pow(live_share, 4) * (1 - share_of(later_share, 0.1));
		least *= live_share;
	}

	/* Replaying WAL clears the free space too, so without the flag a thinned leaf can pass for an intact one. */
	if (!VACUUM_FLAGS_GIST_LEAVES && seen.share < (1 - fill.doubt) * fill.share)
		trust = 0;
	fill = blend_fills(fill, seen, trust);

	/* Deletes only empty a leaf, so leaves that are fuller than expected show what the class can do. */
	if (build->method != BUILD_PACKS)
		fill.share = Max(fill.share, least);
	return fill;
}

static Prediction
predict(Relation index, void *state, const IndexTotals *totals)
{
	const GistBuild *build = state;
	double		live_bytes = totals->groups[0].bytes;
	Fill		fill = build_fill(build, totals, share_of(live_bytes, totals->sums[ENTRY_BYTES]));
	double		leaves;
	double		internal;

	if (live_bytes <= GiSTPageSize * (build->method == BUILD_SPLITS ? 1 : build->fillfactor) || !(fill.share > 0))
		return (Prediction) {1, 0};

	/* The levels above were made for the leaves since deleted too. */
	leaves = rint(live_bytes / (fill.share * GiSTPageSize));
	internal = leaves * totals->counts[INTERNAL_PAGES] / Max(totals->counts[LEAF_PAGES] + totals->counts[DELETED_PAGES], 1);
	internal = Max(rint(internal), leaves > 1);
	return (Prediction) {leaves + internal, fill.doubt * (leaves + internal + 10)};
}

/* Block 0 is the root. */
const IndexKind leafwatch_gist_kind = {
	.access_method = GIST_AM_OID,
	.count_names = {"internal_pages", "leaf_pages", "deleted_pages", "unused_pages", "leaf_items"},
	.read_page = read_page,
	.begin = begin,
	.predict = predict,
};
