/*
 * survey.c
 *		One pass over a B-tree's pages, and all that leafwatch_btree learns from it.
 */
#include "postgres.h"

#include <math.h>

#include "btree/survey.h"
#include "compat.h"

/* A build leaves a page of each upper level between two leaves now and then. */
#define SEQUENTIAL_REACH_BLOCKS 4

static void
count_link(Survey *survey, const ScannedPage *scanned, const Draw *draw)
{
	BTPageOpaque special = btree_special(scanned->page);

	if (P_RIGHTMOST(special) || btree_links_backward(scanned))
		return;
	if (special->btpo_next - scanned->block <= SEQUENTIAL_REACH_BLOCKS)
		survey->sequential_links += draw->weight;
	else
		survey->forward_jumps += draw->weight;
}

static void
count_entries(Survey *survey, const Leaf *leaf, const Draw *draw)
{
	survey->entries += draw->weight * leaf->entries;
	survey->tuple_bytes += draw->weight * leaf->tuple_bytes;
	survey->killed_entries += draw->weight * leaf->killed_entries;
	survey->killed_bytes += draw->weight * leaf->killed_bytes;
}

static void
survey_page(Survey *survey, const ScannedPage *scanned, const Draw *draw, Leaf *leaf, Probes *probes)
{
	Relation	index = survey->replay.index;
	BtreePageKind kind = btree_page_kind(index, scanned);
	bool		is_leaf = kind == PAGE_LEAF;
	double		free_bytes = is_leaf ? pgstatindex_free_bytes(scanned->page) : 0;
	int			rebuilt_bytes = 0;

	if (is_leaf)
	{
		leafwatch_read_leaf(index, scanned, survey->replay.deduplicates, leaf);
		rebuilt_bytes = leafwatch_replay_leaf(&survey->replay, leaf);
		count_entries(survey, leaf, draw);
		count_link(survey, scanned, draw);
	}
	survey->pages[kind] += draw->weight;
	ratio_add(&survey->free_bytes, draw, free_bytes, is_leaf ? LEAF_CAPACITY_BYTES : 0);
	ratio_add(&survey->backward_links, draw, is_leaf && btree_links_backward(scanned), is_leaf);
	ratio_add(&survey->rebuilt_tuple_bytes, draw, rebuilt_bytes, 1);
	leafwatch_layout_add(survey->layout, scanned->block, kind, 1 - free_bytes / LEAF_CAPACITY_BYTES, draw->weight);
	if (probes != NULL)
		leafwatch_probe_page(probes, draw, is_leaf ? leaf : NULL, rebuilt_bytes);
}

void
leafwatch_survey(Survey *survey, Relation index, ScanRequest *request, const TableBudget *budget)
{
	const Sample *sample = &request->sample;
	bool		can_judge = budget->table != NULL && leafwatch_can_judge(budget->table);
	bool		may_have_dead = can_judge && !leafwatch_is_all_visible(budget->table);
	TableReader reader = {.table = budget->table,.streaming = request->streaming};
	Leaf	   *leaf = palloc(sizeof(Leaf));
	Probes	   *probes = NULL;
	PageScanner *scanner;
	ScannedPage scanned;

	*survey = (Survey) {
		.meta = leafwatch_read_btree_metapage(index),
		.layout = leafwatch_layout_begin(request->file_pages),
		.judged_rows = can_judge,
		.walked_edges = can_judge && budget->edge_pages > 0 && request->first == 0,
	};
	leafwatch_replay_begin(&survey->replay, index);
	scanner = leafwatch_scan_begin(index, leafwatch_sample_blocks(sample, random_fork(&request->random)),
								   request->streaming);
	survey->read_path = leafwatch_scan_path(scanner);
	if (may_have_dead)
		probes = leafwatch_probes_begin(&survey->replay, sample, budget->probe_pages, random_fork(&request->random));

	for (BlockNumber ordinal = 0; leafwatch_scan_next(scanner, &scanned); ordinal++)
	{
		Draw		draw = leafwatch_draw(sample, ordinal);

		survey_page(survey, &scanned, &draw, leaf, probes);
	}
	leafwatch_replay_end(&survey->replay);

	if (may_have_dead)
		survey->dead = leafwatch_judge_probes(probes, &reader, survey->rebuilt_tuple_bytes.y_total);
	if (isnan(survey->dead.of_bytes))
	{
		survey->judged_rows = false;
		survey->dead = (DeadShare) {0};
	}
	if (may_have_dead && survey->walked_edges)
	{
		LinkReader	links = {index, scanner};
		EdgeWalk	walk = {&links, &reader, leaf, survey->meta, budget->edge_pages};

		survey->left_edge = leafwatch_walk_edge(&walk, ForwardScanDirection);
		survey->right_edge = leafwatch_walk_edge(&walk, BackwardScanDirection);
	}
	survey->table_pages_visited = reader.pages_visited;
	leafwatch_table_end(&reader);
	leafwatch_scan_end(scanner);
}
