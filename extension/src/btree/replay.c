/*
 * replay.c
 *		Predicts a rebuild by replaying the way that a build fills pages.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_am.h"

#include "btree/replay.h"

#define LINE_POINTER_BYTES ((int) sizeof(ItemIdData))
#define TID_BYTES ((int) sizeof(ItemPointerData))

/* A new page has already set aside the line pointers of its high key and of the next tuple. */
#define OPEN_PAGE_BYTES ((int) LEAF_CAPACITY_BYTES - 2 * LINE_POINTER_BYTES)

/* A build keeps a posting tuple, with its line pointer, within a tenth of the page. */
#define MAX_POSTING_BYTES ((int) MAXALIGN_DOWN(MAXALIGN_DOWN(BLCKSZ / 10) - LINE_POINTER_BYTES))

/* Fewer closed pages than this say less about fan-out than the mean pivot does. */
#define TRUSTED_PARENT_PAGES 8

void
leafwatch_replay_begin(Replay *replay, Relation index)
{
	*replay = (Replay) {
		.index = index,
		.deduplicates = !index->rd_index->indisunique && BTGetDeduplicateItems(index) &&
		_bt_allequalimage(index, false),
		.lane = replay->lanes,
		.parents.reserve_bytes = BLCKSZ * (100 - BTREE_NONLEAF_FILLFACTOR) / 100,
	};
	for (int at = 0; at < REPLAY_LANES; at++)
		replay->lanes[at].leaves = (Level) {
			.reserve_bytes = BTGetTargetPageFreeSpace(index),
			.slack_bytes = MAXALIGN(TID_BYTES),
		};
}

/*
 * A full page gives up its last tuple to the next, and keeps a truncated copy
 * as its high key.  That copy loses its posting list, which therefore counts
 * as free.  Returns whether a page was closed.
 */
static inline bool
add_tuple(Level *level, int tuple_bytes, int posting_bytes)
{
	int			free_bytes = OPEN_PAGE_BYTES - level->used_bytes;
	bool		is_full = (free_bytes < tuple_bytes + level->slack_bytes ||
						   free_bytes + level->last_posting_bytes < level->reserve_bytes) &&
		level->tuple_count >= 2;

	if (unlikely(is_full))
	{
		level->closed_pages++;
		level->closed_bytes += level->used_bytes - level->last_bytes;
		level->closed_tuples += level->tuple_count - 1;
		level->used_bytes = level->last_bytes;
		level->tuple_count = 1;
	}
	level->last_bytes = tuple_bytes + LINE_POINTER_BYTES;
	level->last_posting_bytes = posting_bytes;
	level->used_bytes += level->last_bytes;
	level->tuple_count++;
	return is_full;
}

static void
add_downlink(Level *level, int pivot_bytes)
{
	/* The first tuple of an internal page keeps no key. */
	if (add_tuple(level, pivot_bytes, 0))
		level->used_bytes = sizeof(IndexTupleData) + LINE_POINTER_BYTES + level->last_bytes;
}

static void
add_pivot(Replay *replay, int pivot_bytes)
{
	replay->pivot_bytes += pivot_bytes;
	replay->pivot_count++;
	add_downlink(&replay->parents, pivot_bytes);
}

/* Below 2, a key is too wide to share. */
static inline int
entries_per_posting(int key_bytes)
{
	return Max((MAX_POSTING_BYTES - key_bytes) / TID_BYTES, 1);
}

static inline int
merged_tuple_bytes(int key_bytes, int entries)
{
	return entries == 1 ? key_bytes : MAXALIGN(key_bytes + entries * TID_BYTES);
}

int
leafwatch_merged_bytes(int key_bytes, int entries)
{
	int			per_tuple = entries_per_posting(key_bytes);
	int			rest = entries % per_tuple;

	return entries / per_tuple * (merged_tuple_bytes(key_bytes, per_tuple) + LINE_POINTER_BYTES) +
		(rest > 0 ? merged_tuple_bytes(key_bytes, rest) + LINE_POINTER_BYTES : 0);
}

/* What carried entries will come to, as their share of a full posting tuple. */
static int
carried_bytes(const Lane *lane)
{
	int			per_tuple = entries_per_posting(lane->carried_key_bytes);

	return lane->carried_entries * leafwatch_merged_bytes(lane->carried_key_bytes, per_tuple) / per_tuple;
}

static void
flush_carried(Replay *replay, Lane *lane)
{
	int			tuple_bytes = carried_bytes(lane) - LINE_POINTER_BYTES;

	if (lane->carried_entries > 0 && add_tuple(&lane->leaves, tuple_bytes, tuple_bytes))
		add_pivot(replay, lane->last_pivot_bytes);
	lane->carried_entries = 0;
}

/* The pivot that would lead to the last tuple of a group, were that to start a page. */
static int
pivot_of_group(const Replay *replay, const Leaf *leaf, int position)
{
	const KeyGroup *group = &leaf->groups[position];
	int			per_tuple = replay->deduplicates ? entries_per_posting(group->key_bytes) : 1;

	if (group->entries > per_tuple || leaf->group_count == 1)
		return leafwatch_pivot_bytes(replay->index, leaf, group, group);

	/* The first group's true neighbour is on another leaf. */
	return leafwatch_pivot_bytes(replay->index, leaf, position > 0 ? group - 1 : group + 1, group);
}

static pg_noinline void
add_pivot_before(Replay *replay, const Leaf *leaf, int position)
{
	add_pivot(replay, position > 0 ? pivot_of_group(replay, leaf, position - 1) : replay->lane->last_pivot_bytes);
}

static pg_noinline void
add_group(Replay *replay, const Leaf *leaf, int position)
{
	const KeyGroup *group = &leaf->groups[position];
	int			per_tuple = replay->deduplicates ? entries_per_posting(group->key_bytes) : 1;
	int			entries = group->entries + replay->lane->carried_entries;
	bool		continues = leaf->last_group_continues && position == leaf->group_count - 1;

	replay->lane->carried_key_bytes = group->key_bytes;
	replay->lane->carried_entries = continues ? entries % per_tuple : 0;
	entries -= replay->lane->carried_entries;

	for (int done = 0; done < entries; done += per_tuple)
	{
		int			tuple_bytes = merged_tuple_bytes(group->key_bytes, Min(entries - done, per_tuple));

		if (add_tuple(&replay->lane->leaves, tuple_bytes, tuple_bytes - group->key_bytes))
			add_pivot_before(replay, leaf, done > 0 ? position + 1 : position);
	}
}

/* After a tuple with no posting list, adds up to count more of its size, but none that might close the page. */
static inline int
repeat_last_tuple(Level *level, int count)
{
	int			spare_bytes = OPEN_PAGE_BYTES - level->used_bytes - Max(level->slack_bytes, level->reserve_bytes);

	count = Min(count, Max(spare_bytes, 0) / level->last_bytes);
	level->used_bytes += count * level->last_bytes;
	level->tuple_count += count;
	return count;
}

/* Returns the position of the first group that needs more care. */
static int
add_lone_entries(Replay *replay, const Leaf *leaf, int position, int end)
{
	Level		leaves = replay->lane->leaves;	/* a copy that can live in registers */

	for (; position < end && leaf->groups[position].entries == 1; position++)
	{
		if (add_tuple(&leaves, leaf->groups[position].key_bytes, 0))
			add_pivot_before(replay, leaf, position);
		if (position + 1 < leaf->alike_groups)
			position += repeat_last_tuple(&leaves, leaf->alike_groups - position - 1);
	}
	replay->lane->leaves = leaves;
	return position;
}

static int64
lane_bytes(const Lane *lane)
{
	return lane->leaves.closed_bytes + lane->leaves.used_bytes + carried_bytes(lane);
}

static Lane *
choose_lane(Replay *replay, const Leaf *leaf)
{
	int			group_bytes = leaf->tuple_bytes / leaf->group_count;

	if (leaf->block == replay->right_sibling)
		return replay->lane;
	return &replay->lanes[(group_bytes >= 100) + (group_bytes >= 500) + (leaf->group_count == 1)];
}

/*
 * Carried entries join the next leaf's first group whatever its key.  The
 * real rest of their group then starts a posting list that it would not have,
 * so the count of lists comes out right.
 */
int
leafwatch_replay_leaf(Replay *replay, const Leaf *leaf)
{
	int			last = leaf->group_count - 1;
	int64		before;

	if (leaf->group_count == 0)
		return 0;
	replay->lane = choose_lane(replay, leaf);
	replay->right_sibling = btree_special(leaf->page)->btpo_next;
	before = lane_bytes(replay->lane);
	if (replay->lane->carried_key_bytes != leaf->groups[0].key_bytes)
		flush_carried(replay, replay->lane);

	for (int position = 0; position <= last; position++)
	{
		if (position > 0 && leaf->groups[position].entries == 1)
			position = add_lone_entries(replay, leaf, position, last);
		add_group(replay, leaf, position);
	}
	replay->lane->last_pivot_bytes = pivot_of_group(replay, leaf, last);
	return lane_bytes(replay->lane) - before;
}

void
leafwatch_replay_end(Replay *replay)
{
	for (int at = 0; at < REPLAY_LANES; at++)
		flush_carried(replay, &replay->lanes[at]);
}

Packer
leafwatch_packer(const Replay *replay)
{
	const Level *model = &replay->lane->leaves;

	return (Packer) {.leaves = {.reserve_bytes = model->reserve_bytes,.slack_bytes = model->slack_bytes}};
}

void
leafwatch_pack_group(Packer *packer, int key_bytes, int entries, bool starts_leaf, bool continues)
{
	int			per_tuple = entries_per_posting(key_bytes);
	int			taken = starts_leaf ? Min(packer->carried_entries, per_tuple - 1) : 0;
	int			left_over = continues ? (entries + taken) % per_tuple : 0;

	packer->carried_entries += left_over - taken;
	for (entries += taken - left_over; entries > 0; entries -= per_tuple)
	{
		int			tuple_bytes = merged_tuple_bytes(key_bytes, Min(entries, per_tuple));

		add_tuple(&packer->leaves, tuple_bytes, tuple_bytes - key_bytes);
	}
}

double
leafwatch_packed_pages(const Packer *packer)
{
	const Level *leaves = &packer->leaves;
	double		page_bytes = leaves->closed_pages > 0 ?
		(double) leaves->closed_bytes / leaves->closed_pages : OPEN_PAGE_BYTES - leaves->reserve_bytes;

	return leaves->closed_pages + (leaves->used_bytes + packer->carried_entries * TID_BYTES) / page_bytes;
}

static Level
all_leaves(const Replay *replay)
{
	Level		total = {.reserve_bytes = replay->lane->leaves.reserve_bytes};

	for (const Lane *lane = replay->lanes; lane < replay->lanes + REPLAY_LANES; lane++)
	{
		total.closed_pages += lane->leaves.closed_pages;
		total.closed_bytes += lane->leaves.closed_bytes;
		total.used_bytes += lane->leaves.used_bytes;
	}
	return total;
}

static double
bytes_per_leaf(const Replay *replay)
{
	Level		leaves = all_leaves(replay);

	if (leaves.closed_pages == 0)
		return Max(OPEN_PAGE_BYTES - leaves.reserve_bytes, replay->lane->leaves.used_bytes);
	return (double) leaves.closed_bytes / leaves.closed_pages;
}

double
leafwatch_replayed_pages(const Replay *replay, const Packer *packer)
{
	return (packer->leaves.closed_bytes + packer->leaves.used_bytes) / bytes_per_leaf(replay);
}

double
leafwatch_fan_out(const Replay *replay)
{
	Level		parents = replay->parents;

	if (parents.closed_pages < TRUSTED_PARENT_PAGES)
	{
		int			mean_bytes = replay->pivot_count > 0 ?
			replay->pivot_bytes / replay->pivot_count : replay->lane->last_pivot_bytes;

		parents = (Level) {.reserve_bytes = parents.reserve_bytes};
		add_downlink(&parents, sizeof(IndexTupleData));
		while (parents.closed_pages == 0)
			add_downlink(&parents, mean_bytes);
	}
	return Max((double) parents.closed_tuples / parents.closed_pages, 2);
}

double
leafwatch_pages_for(const Replay *replay, double tuple_bytes)
{
	double		children = leafwatch_fan_out(replay);

	return tuple_bytes / bytes_per_leaf(replay) * children / (children - 1);
}

double
leafwatch_whole_pages_for(const Replay *replay, double tuple_bytes)
{
	double		children = leafwatch_fan_out(replay);
	double		level_pages = ceil(tuple_bytes / bytes_per_leaf(replay));
	double		pages = 1;

	/* If those are the very tuples that one lane took, there is no need to divide. */
	if (tuple_bytes > 0 && fabs(tuple_bytes - lane_bytes(replay->lane)) < 1)
		level_pages = replay->lane->leaves.closed_pages + 1;

	/* A level's last page never gives up a tuple. */
	for (; level_pages > 1; level_pages = ceil((level_pages - 1) / children))
		pages += level_pages;
	return pages + level_pages;
}
