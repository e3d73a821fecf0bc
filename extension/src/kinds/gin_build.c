/*
 * gin_build.c
 *		Predicts what a build of a GIN index would write.
 *
 * A build inserts keys in order and splits entry pages in the middle, which
 * leaves them half full.  It fills the leaves of posting trees.  The bytes of
 * an entry here are the room that it takes in the file on those terms.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "optimizer/paths.h"
#include "port/pg_bitutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "kinds/gin.h"

#define ENTRY_PAGE_BYTES (BLCKSZ - SizeOfPageHeaderData - MAXALIGN(sizeof(GinPageOpaqueData)))
#define SMALL_KEY_BYTES 16

/* The gaps that a posting leaf holds, after the headers of its segments and the room too small for another. */
#define LEAF_GAP_BYTES (0.953 * GinDataPageMaxDataSize)
#define ROOT_GAP_BYTES (0.975 * GinDataPageMaxDataSize)

/* Added to a rounding, and taken off in the end, so that one near zero has its chance of being checked. */
#define ROUNDING_PAD_BYTES (BLCKSZ / 4)

/* What a build holds in memory until it writes a batch. */
#define KEY_MEMORY_BYTES 116
#define ROW_MEMORY_BYTES 8.5
#define PARALLEL_BUILD_MEMORY_KB (64 * 1024)

/* Of the whole, of the lists that are written in batches, and of the pending list, whose keys the tree may have. */
#define MODEL_MARGIN 0.025
#define BATCHED_MARGIN 0.15
#define PENDING_MARGIN 0.3

/* A page that splits keeps half of its bytes, and the entry that straddles the middle. */
double
leafwatch_gin_entry_room(double key_bytes, double tuple_bytes)
{
	double		item_bytes = tuple_bytes + sizeof(ItemIdData);
	double		room = item_bytes * BLCKSZ / (ENTRY_PAGE_BYTES / 2 + 0.75 * item_bytes);
	double		fan_out = Max(2, ENTRY_PAGE_BYTES / 2 / (key_bytes + sizeof(ItemIdData)) + 0.75);

	return room * fan_out / (fan_out - 1);
}

double
leafwatch_gin_list_room(double key_bytes, double gap_bytes)
{
	return leafwatch_gin_entry_room(key_bytes, MAXIMUM_ALIGNOF * ceil((key_bytes + LIST_HEADER_BYTES + rint(gap_bytes)) / MAXIMUM_ALIGNOF));
}

static double
leaf_room(double gap_bytes)
{
	return BLCKSZ * gap_bytes / LEAF_GAP_BYTES;
}

/* Of all that a tree holds now, which may fit its key's entry again.  The key is counted where it is. */
static double
tree_room(double gap_bytes)
{
	if (SMALL_KEY_BYTES + LIST_HEADER_BYTES + gap_bytes <= GinMaxItemSize)
		return leafwatch_gin_list_room(SMALL_KEY_BYTES, gap_bytes) - leafwatch_gin_entry_room(SMALL_KEY_BYTES, SMALL_KEY_BYTES);
	if (gap_bytes <= ROOT_GAP_BYTES)
		return BLCKSZ;
	return BLCKSZ * (1 + ceil(gap_bytes / LEAF_GAP_BYTES));
}

double
leafwatch_gin_group_room(int group, double key_bytes, double gap_bytes)
{
	if (group <= LONG_LISTS)
		return leafwatch_gin_list_room(key_bytes, gap_bytes);
	if (group == INNER_LEAVES)
		return leaf_room(gap_bytes + 1);
	if (group == LAST_LEAVES)
		return tree_room(gap_bytes);

	return ROUNDING_PAD_BYTES + tree_room(gap_bytes) - leaf_room(gap_bytes);
}

double
leafwatch_gin_key_room(double key_bytes, double gap_bytes)
{
	return key_bytes + LIST_HEADER_BYTES + gap_bytes <= GinMaxItemSize ?
		leafwatch_gin_list_room(key_bytes, gap_bytes) : leafwatch_gin_entry_room(key_bytes, key_bytes) + tree_room(gap_bytes);
}

/* For rows at random.  A gap takes a byte more each time it passes 7 bits: at 1, 8, 1,024 and 131,072 blocks. */
static double
mean_gap_bytes(double rows_per_block)
{
	double		leaves_block = -expm1(-rows_per_block) / rows_per_block;

	return 1 + leaves_block *
		(1 + exp(-7.5 * rows_per_block) + exp(-1024 * rows_per_block) + exp(-131072 * rows_per_block));
}

/* Gaps widen only where a survivor loses its neighbour, which it seldom does when rows die in runs. */
double
leafwatch_gin_surviving_bytes(const Entry *entry, uint32 alive, int checked_rows)
{
	double		live_share = (double) pg_popcount32(alive) / checked_rows;
	double		with_neighbour = 2.0 * pg_popcount32(alive & alive >> 1 & 0x55555555) / pg_popcount32(alive);
	double		density = entry->details[ROWS_PER_BLOCK];
	double		widening = mean_gap_bytes(density * Max(live_share, with_neighbour)) / mean_gap_bytes(density);
	double		gaps_left = Max(0, live_share * entry->row_count - 1) / (entry->row_count - 1);

	return leafwatch_gin_group_room(entry->group, entry->details[KEY_BYTES], entry->details[GAP_BYTES] * gaps_left * widening);
}

static GroupTotals
total_of(const IndexTotals *totals, int first_group, int last_group)
{
	GroupTotals total = {0};

	for (int group = first_group; group <= last_group; group++)
	{
		total.entries += totals->groups[group].entries;
		total.rows += totals->groups[group].rows;
		total.bytes += totals->groups[group].bytes;
	}
	return total;
}

/* Pending rows take no more than by themselves, and about no more each than the rows in the tree. */
static double
pending_bytes(const IndexTotals *totals, double posted_bytes)
{
	const GroupTotals *pending = &totals->groups[PENDING_ROWS];
	double		posted_rows = total_of(totals, SINGLE_ROW_LISTS, LAST_LEAVES).rows;

	return posted_rows > 0 ? Min(pending->bytes, posted_bytes * pending->rows / posted_rows) : pending->bytes;
}

static double
rounding_bytes(const GroupTotals *group)
{
	return group->bytes - ROUNDING_PAD_BYTES * group->entries;
}

/* The planner would also ask whether the index's expressions are safe in parallel, by running parts of them. */
static bool
builds_in_parallel(const GinReader *reader)
{
	int			workers = RelationGetParallelWorkers(reader->table, -1);

	if (!HAVE_PARALLEL_GIN_BUILD || max_parallel_maintenance_workers == 0 || RelationUsesLocalBuffers(reader->table))
		return false;
	return workers >= 0 ? workers > 0 :
		reader->table_pages >= min_parallel_table_scan_size && maintenance_work_mem >= PARALLEL_BUILD_MEMORY_KB;
}

/* How many keys of the lists a share of the table's rows has, if they are scattered. */
static double
keys_within(const IndexTotals *totals, double share)
{
	double		keys = 0;

	for (const GroupTotals *group = totals->groups; group <= &totals->groups[LONG_LISTS]; group++)
		keys += group->entries > 0 ? group->entries * (1 - pow(1 - share, group->rows / group->entries)) : 0;
	return keys;
}

/* By how much the lists grow after the first batch has filled maintenance_work_mem. */
static double
growth_after_first_batch(const IndexTotals *totals)
{
	double		rows = total_of(totals, SINGLE_ROW_LISTS, LAST_LEAVES).rows;
	double		key_share = totals->sums[LIST_KEY_BYTES] / totals->sums[LIST_BYTES];
	double		share = 1;

	while (share > 1e-4 &&
		   keys_within(totals, share) * KEY_MEMORY_BYTES + share * rows * ROW_MEMORY_BYTES > 1024.0 * maintenance_work_mem)
		share *= 0.98;
	return 1 / (key_share * keys_within(totals, share) / keys_within(totals, 1) + (1 - key_share) * share);
}

/*
 * The share of their half-full room that scattered lists take when written in
 * batches.  Later batches fill all pages in step, and all split at about each
 * doubling.  The next build may have more memory, so this counts on no fuller
 * pages than two thirds, or than the index has now.
 */
static double
batched_share(const IndexTotals *totals, double growth)
{
	double		fill_now = totals->sums[ENTRY_LEAF_USED_BYTES] / (totals->counts[ENTRY_LEAF_PAGES] * ENTRY_PAGE_BYTES);
	double		spread = 0.05 + 0.02 * log2(growth);
	double		share = 0;

	for (int step = -4; step <= 4; step++)
		share += exp2(floor(fmax(0, log2(growth) + step * spread))) / growth / 9;
	return fmax(fmin(share, 1), 0.5 / fmax(2.0 / 3, fmin(fill_now, 1)));
}

Prediction
leafwatch_gin_predict(Relation index, void *state, const IndexTotals *totals)
{
	double		lists = total_of(totals, SINGLE_ROW_LISTS, LONG_LISTS).bytes;
	double		trees = total_of(totals, INNER_LEAVES, LAST_LEAVES).bytes +
		rounding_bytes(&totals->groups[ADDED_ROUNDING]) - rounding_bytes(&totals->groups[TAKEN_ROUNDING]);
	double		growth = lists > 0 && !builds_in_parallel(state) ? growth_after_first_batch(totals) : 1;
	double		batched = growth > 1 ? lists * totals->sums[SCATTERED_LIST_BYTES] / totals->sums[LIST_BYTES] : 0;
	double		saved = batched > 0 ? batched * (1 - batched_share(totals, growth)) : 0;
	double		posted = lists - saved + Max(trees, 0) + totals->sums[OTHER_BYTES];
	double		pending = pending_bytes(totals, posted);
	double		pages = (posted + pending) / BLCKSZ;

	return (Prediction) {
		.pages = 1 + Max(pages, 1),
		.margin_pages = MODEL_MARGIN * pages + (Max(saved, BATCHED_MARGIN * batched) + PENDING_MARGIN * pending) / BLCKSZ,
	};
}
