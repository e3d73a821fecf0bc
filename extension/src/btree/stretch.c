/*
 * stretch.c
 *		Walks a stretch of a B-tree in key order, and counts what a range scan would read.
 *
 * Entries are gathered from several leaves, and only then taken to the table.
 * So a stream can look past the end of a leaf without waiting for the next,
 * and no index page is held while a table page is read.  VACUUM may meanwhile
 * give a dead row's slot to a new row, which then counts as alive.
 *
 * A leaf's right link is read under the same lock as its entries, so a split
 * makes us neither miss an entry nor meet one twice.
 */
#include "postgres.h"

#include <math.h>

#include "btree/position.h"
#include "btree/replay.h"
#include "btree/stretch.h"
#include "visits.h"

/* A stream runs dry at the end of each batch, so this is many times its reach. */
#define BATCH_ENTRIES 8192

/* What a build would make of the live entries. */
typedef struct Prediction
{
	Replay		replay;			/* of whole leaves, for the size of their separators */
	Packer		packer;
	int			open_key_bytes; /* of the group that the last entry was in */
	int			open_entries;

	/* A group may go on past its leaf. */
	int			last_key_bytes;
	PGAlignedBlock last_key;
} Prediction;

typedef struct Walk
{
	const StretchRequest *request;
	LinkReader	links;
	Visitor		visitor;
	Leaf	   *leaf;
	Prediction *prediction;		/* or NULL */

	/* NULL if entries are only counted.  An owner is its key's bytes if it starts a group, or else 0. */
	RowCheck   *batch;
	int			batch_count;

	Stretch		found;
} Walk;

static Prediction *
begin_prediction(Relation index)
{
	Prediction *prediction = palloc(sizeof(Prediction));

	leafwatch_replay_begin(&prediction->replay, index);
	prediction->packer = leafwatch_packer(&prediction->replay);
	prediction->open_key_bytes = prediction->open_entries = prediction->last_key_bytes = 0;
	return prediction;
}

static void
close_group(Prediction *prediction)
{
	if (prediction->open_entries > 0)
		leafwatch_pack_group(&prediction->packer, prediction->open_key_bytes, prediction->open_entries, false, false);
	prediction->open_entries = 0;
}

static void
pack_batch(Prediction *prediction, const RowCheck *batch, int count)
{
	for (const RowCheck *entry = batch; entry < batch + count; entry++)
	{
		if (entry->owner > 0 || !prediction->replay.deduplicates)
			close_group(prediction);
		if (entry->owner > 0)
			prediction->open_key_bytes = entry->owner;
		prediction->open_entries += entry->verdict != ROW_DEAD;
	}
}

/* A build's leaves lie in order, but for one gap wherever it starts a page of the level above. */
static void
end_prediction(Prediction *prediction, bool is_whole_index, Stretch *found)
{
	const Level *leaves = &prediction->packer.leaves;
	double		children = leafwatch_fan_out(&prediction->replay);

	close_group(prediction);
	if (is_whole_index)
	{
		found->rebuilt_leaf_pages = leaves->closed_pages + (leaves->tuple_count > 0);

		/* The first parent comes after the second leaf. */
		found->rebuilt_leaf_jumps = found->rebuilt_leaf_pages > 2 ? ceil((found->rebuilt_leaf_pages - 2) / children) : 0;
	}
	else
	{
		found->rebuilt_leaf_pages = leafwatch_packed_pages(&prediction->packer);
		found->rebuilt_leaf_jumps = found->rebuilt_leaf_pages / children;
	}
}

static bool
continues_last_group(const Walk *walk, const KeyGroup *group)
{
	Prediction *prediction = walk->prediction;

	return prediction != NULL && group == walk->leaf->groups && group->key_bytes == prediction->last_key_bytes &&
		leafwatch_same_key(group_tuple(walk->leaf, group), (IndexTuple) prediction->last_key.data, group->key_bytes);
}

/* Adds count entries of the leaf to the batch, from its entry number first. */
static void
gather_entries(Walk *walk, int first, int count)
{
	const Leaf *leaf = walk->leaf;
	ItemPointerData tids[MAX_LEAF_ENTRIES];

	for (const KeyGroup *group = leaf->groups; count > 0; group++)
	{
		int			taken = Min(group->entries - first, count);

		if (taken > 0)
		{
			RowCheck   *added = walk->batch + walk->batch_count;

			leafwatch_group_tids(leaf, group, first, taken, tids);
			for (int at = 0; at < taken; at++)
				added[at] = row_check(&tids[at], 0);
			added->owner = continues_last_group(walk, group) ? 0 : group->key_bytes;
			walk->batch_count += taken;
			count -= taken;
		}
		first = Max(first - group->entries, 0);
	}
}

static void
replay_leaf(Prediction *prediction, const Leaf *leaf)
{
	const KeyGroup *last = &leaf->groups[leaf->group_count - 1];

	leafwatch_replay_leaf(&prediction->replay, leaf);
	prediction->last_key_bytes = last->key_bytes;
	memcpy(prediction->last_key.data, group_tuple(leaf, last), last->key_bytes);
}

/* Takes entries from that share of the way along the leaf.  Returns whether it came to the last. */
static bool
take_leaf(Walk *walk, const ScannedPage *scanned, double fraction)
{
	Leaf	   *leaf = walk->leaf;
	bool		is_in_tree = !P_IGNORE(btree_special(scanned->page));
	int			first;
	int			count;

	if (is_in_tree)
		leafwatch_read_leaf(walk->links.index, scanned,
							walk->prediction != NULL && walk->prediction->replay.deduplicates, leaf);
	walk->found.leaf_pages++;
	if (!is_in_tree || leaf->entries == 0)
	{
		walk->found.covered_leaf_pages += 1;
		return true;
	}

	first = part_at(&fraction, leaf->entries);
	count = Min(leaf->entries - first, walk->request->max_entries - walk->found.entries);
	walk->found.entries += count;
	walk->found.covered_leaf_pages += (double) count / leaf->entries;
	if (walk->batch != NULL)
		gather_entries(walk, first, count);
	if (walk->prediction != NULL)
		replay_leaf(walk->prediction, leaf);
	return first + count == leaf->entries;
}

static void
finish_batch(Walk *walk)
{
	if (walk->found.visited_table && walk->batch_count > 0)
	{
		leafwatch_visit(&walk->visitor, walk->batch, walk->batch_count);
		for (int at = 0; at < walk->batch_count; at++)
			walk->found.live_entries += walk->batch[at].verdict == ROW_LIVE;
	}
	if (walk->prediction != NULL)
		pack_batch(walk->prediction, walk->batch, walk->batch_count);
	walk->batch_count = 0;
}

static void
walk_leaves(Walk *walk, ScannedPage scanned, double fraction)
{
	Stretch    *found = &walk->found;
	Trail		trail = {0};

	for (;; fraction = 0)
	{
		BlockNumber next = btree_special(scanned.page)->btpo_next;

		leafwatch_check_trail(walk->links.index, &trail, scanned.block);
		found->reached_end = take_leaf(walk, &scanned, fraction) && next == P_NONE;
		leafwatch_scan_release(walk->links.scanner);
		if (found->reached_end || found->entries == walk->request->max_entries ||
			found->leaf_pages == walk->request->max_leaves)
			break;

		if (walk->batch_count >= BATCH_ENTRIES)
			finish_batch(walk);
		found->leaf_jumps += next != scanned.block + 1;
		scanned = leafwatch_follow_link(&walk->links, scanned.block, next, 0);
	}
	finish_batch(walk);
}

Stretch
leafwatch_walk_stretch(Relation index, const StretchRequest *request)
{
	double		fraction = request->start_fraction;
	ScannedPage first_leaf;
	Walk		walk = {
		.request = request,
		.links = {index, leafwatch_scan_begin(index, leafwatch_block_range(0, 0), false)},
		.visitor = leafwatch_visitor(request->table, request->streaming),
		.leaf = palloc(sizeof(Leaf)),
		.prediction = request->predict ? begin_prediction(index) : NULL,
		.found.visited_table = request->table != NULL && leafwatch_can_judge(request->table),
	};

	if (walk.found.visited_table || request->predict)
		walk.batch = palloc(Min(request->max_entries, BATCH_ENTRIES + MAX_LEAF_ENTRIES) * sizeof(RowCheck));

	if (leafwatch_descend(&walk.links, &fraction, &first_leaf))
		walk_leaves(&walk, first_leaf, fraction);
	else
		walk.found.reached_end = true;

	if (request->predict)
		end_prediction(walk.prediction, request->start_fraction == 0 && walk.found.reached_end, &walk.found);
	walk.found.table_visits = walk.visitor.reader.pages_visited;
	walk.found.table_pages = leafwatch_distinct_pages(&walk.visitor);
	walk.found.read_path = leafwatch_visit_path(&walk.visitor);
	leafwatch_table_end(&walk.visitor.reader);
	leafwatch_scan_end(walk.links.scanner);
	return walk.found;
}
