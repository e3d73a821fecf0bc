/*
 * edges.c
 *		Counts the leaves at one end of the key range that hold only dead entries.
 *
 * A split or a deletion beside the walk can cost a leaf of the count, and
 * nothing worse.
 */
#include "postgres.h"

#include "btree/edges.h"

static BlockNumber
outer_child(Relation index, const ScannedPage *scanned, bool leftmost)
{
	int			count = leafwatch_child_count(index, scanned);

	return leafwatch_child(index, scanned, leftmost ? 0 : count - 1);
}

static ScannedPage
find_outer_leaf(const EdgeWalk *walk, bool leftmost)
{
	uint32		level = walk->meta.btm_level;
	ScannedPage scanned = leafwatch_follow_link(walk->links, BTREE_METAPAGE, walk->meta.btm_root, level);

	for (int steps = 0; steps < MAX_DESCENT_PAGES; steps++)
	{
		BTPageOpaque special = btree_special(scanned.page);

		if (P_IGNORE(special) || (!leftmost && !P_RIGHTMOST(special)))
			scanned = leafwatch_follow_link(walk->links, scanned.block, special->btpo_next, level);
		else if (level > 0)
			scanned = leafwatch_follow_link(walk->links, scanned.block,
											outer_child(walk->links->index, &scanned, leftmost), --level);
		else
			return scanned;
	}
	leafwatch_report_circle(walk->links->index, scanned.block);
	pg_unreachable();
}

static int
collect_entries(const Leaf *leaf, RowCheck *checks)
{
	ItemPointerData tids[MAX_LEAF_ENTRIES];
	int			count = 0;

	for (const KeyGroup *group = leaf->groups; group < leaf->groups + leaf->group_count; group++)
	{
		leafwatch_group_tids(leaf, group, 0, group->entries, &tids[count]);
		count += group->entries;
	}
	for (int at = 0; at < count; at++)
		checks[at] = row_check(&tids[at], 0);
	return count;
}

static bool
any_live(const RowCheck *checks, int count)
{
	for (int at = 0; at < count; at++)
	{
		if (checks[at].verdict == ROW_LIVE)
			return true;
	}
	return false;
}

/* ROW_LIVE if any row is, and ROW_UNJUDGED if it would take more than the pages left to tell. */
static RowVerdict
judge_together(TableReader *reader, RowCheck *checks, int count, int *pages_left)
{
	int			pages;

	leafwatch_judge_by_map(reader, checks, count);
	if (any_live(checks, count))
		return ROW_LIVE;
	pages = leafwatch_pages_to_judge(checks, count);
	if (pages > *pages_left)
		return ROW_UNJUDGED;
	*pages_left -= pages;
	leafwatch_judge_by_pages(reader, checks, count);
	return any_live(checks, count) ? ROW_LIVE : ROW_DEAD;
}

/* Most walks end at their first leaf, so a few of its entries are tried before the rest. */
static RowVerdict
judge_leaf(TableReader *reader, RowCheck *checks, int count, bool is_first, int *pages_left)
{
	int			tried = is_first ? Min(count, 4) : 0;
	RowVerdict	verdict = tried > 0 ? judge_together(reader, checks, tried, pages_left) : ROW_DEAD;

	if (verdict != ROW_DEAD || count == tried)
		return verdict;
	return judge_together(reader, checks + tried, count - tried, pages_left);
}

DeadEdge
leafwatch_walk_edge(const EdgeWalk *walk, ScanDirection direction)
{
	bool		forward = ScanDirectionIsForward(direction);
	RowCheck	checks[MAX_LEAF_ENTRIES];
	DeadEdge	edge = {0};
	int			pages_left = walk->max_pages;
	Trail		trail = {0};
	ScannedPage scanned;

	if (walk->meta.btm_root == P_NONE)
		return edge;

	scanned = find_outer_leaf(walk, forward);
	for (;;)
	{
		BTPageOpaque special = btree_special(scanned.page);
		BlockNumber next = forward ? special->btpo_next : special->btpo_prev;
		RowVerdict	verdict = ROW_DEAD;

		leafwatch_check_trail(walk->links->index, &trail, scanned.block);
		pages_left--;
		if (!P_IGNORE(special))
		{
			int			count;

			leafwatch_read_leaf(walk->links->index, &scanned, false, walk->leaf);
			count = collect_entries(walk->leaf, checks);
			leafwatch_scan_release(walk->links->scanner);
			verdict = judge_leaf(walk->reader, checks, count, edge.leaves == 0, &pages_left);
			edge.leaves += verdict == ROW_DEAD && count + walk->leaf->killed_entries > 0;
		}

		edge.cut_short = verdict == ROW_UNJUDGED || (verdict == ROW_DEAD && next != P_NONE && pages_left <= 0);
		if (verdict != ROW_DEAD || next == P_NONE || edge.cut_short)
			break;
		scanned = leafwatch_follow_link(walk->links, scanned.block, next, 0);
	}
	leafwatch_scan_release(walk->links->scanner);
	return edge;
}
