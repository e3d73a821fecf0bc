/*
 * position.c
 *		Finds the leaf at a share of the way along a B-tree, without a key.
 *
 * Each child of a page is taken to hold the same share of its leaves.  That
 * is furthest from the truth at a root that has just split, where one child
 * may hold nearly all of them.  So the children of a narrow root are weighed
 * by their own children.
 */
#include "postgres.h"

#include "btree/position.h"

#define MAX_WEIGHED_CHILDREN 8

/* Lets go of the root. */
static BlockNumber
weighed_child(LinkReader *links, const ScannedPage *root, int count, double *fraction)
{
	uint32		level = btree_special(root->page)->btpo_level - 1;
	BlockNumber children[MAX_WEIGHED_CHILDREN];
	int			weights[MAX_WEIGHED_CHILDREN];
	int			total = 0;
	int			chosen = 0;
	int			grandchild;

	for (int at = 0; at < count; at++)
		children[at] = leafwatch_child(links->index, root, at);
	for (int at = 0; at < count; at++)
	{
		ScannedPage child = leafwatch_follow_link(links, root->block, children[at], level);

		weights[at] = P_IGNORE(btree_special(child.page)) ? 1 : leafwatch_child_count(links->index, &child);
		total += weights[at];
	}

	for (grandchild = part_at(fraction, total); grandchild >= weights[chosen]; chosen++)
		grandchild -= weights[chosen];
	*fraction = (grandchild + *fraction) / weights[chosen];
	return children[chosen];
}

bool
leafwatch_descend(LinkReader *links, double *fraction, ScannedPage *scanned)
{
	BTMetaPageData meta = leafwatch_read_btree_metapage(links->index);

	/* As a query does, skip the levels that deletions have left with one page. */
	uint32		level = meta.btm_fastlevel;

	if (meta.btm_root == P_NONE)
		return false;

	*scanned = leafwatch_follow_link(links, BTREE_METAPAGE, meta.btm_fastroot, level);
	for (int steps = 0; level > 0; steps++)
	{
		BlockNumber next = btree_special(scanned->page)->btpo_next;

		if (steps == MAX_DESCENT_PAGES)
			leafwatch_report_circle(links->index, scanned->block);
		if (!P_IGNORE(btree_special(scanned->page)))
		{
			int			count = leafwatch_child_count(links->index, scanned);

			if (steps == 0 && level >= 2 && count <= MAX_WEIGHED_CHILDREN)
				next = weighed_child(links, scanned, count, fraction);
			else
				next = leafwatch_child(links->index, scanned, part_at(fraction, count));
			level--;
		}
		*scanned = leafwatch_follow_link(links, scanned->block, next, level);
	}
	return true;
}
