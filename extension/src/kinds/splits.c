/*
 * splits.c
 *		How full the splits of a GiST or SP-GiST build leave its pages.
 */
#include "postgres.h"

#include "access/genam.h"
#include "utils/lsyscache.h"

#include "kinds/splits.h"

/* The first column decides a split, and the others only break its ties. */
const SplitProfile *
leafwatch_split_profile(Relation index, int picksplit_number, const SplitProfile *profiles)
{
	const char *name = get_func_name(index_getprocid(index, 1, picksplit_number));

	while (strncmp(name != NULL ? name : "", profiles->picksplit, strlen(profiles->picksplit)) != 0)
		profiles++;
	return profiles;
}

void
leafwatch_add_leaf_entry(PageFacts *facts, LeafRows *rows, ItemPointer row, Size tuple_bytes)
{
	Entry		entry = {.row_count = 1,.bytes = MAXALIGN(tuple_bytes) + sizeof(ItemIdData)};
	double		block = ItemPointerGetBlockNumberNoCheck(row);
	double		step = block - rows->mean_block;

	leafwatch_add_entry(facts, entry, row);
	facts->sums[ENTRY_BYTES] += entry.bytes;
	rows->mean_block += step / ++rows->count;
	rows->squares += step * (block - rows->mean_block);
}

/* One row has no spread, whatever the order. */
void
leafwatch_end_leaf(PageFacts *facts, const LeafRows *rows)
{
	if (rows->count < 2)
		return;
	facts->sums[PLACED_ROWS] = rows->count;
	facts->sums[BLOCK_TOTAL] = rows->count * rows->mean_block;
	facts->sums[BLOCK_SQUARES] = rows->squares + rows->count * rows->mean_block * rows->mean_block;
	facts->sums[BLOCK_SQUARES_WITHIN_LEAVES] = rows->squares * rows->count / (rows->count - 1);
}

/* The variance of the rows' blocks within leaves, over that in the whole index. */
double
leafwatch_row_scatter(const IndexTotals *totals)
{
	const double *sums = totals->sums;
	double		squares = sums[BLOCK_SQUARES] - sums[BLOCK_TOTAL] * sums[BLOCK_TOTAL] / Max(sums[PLACED_ROWS], 1);

	return squares > 0 ? share_of(sums[BLOCK_SQUARES_WITHIN_LEAVES], squares) : 1;
}
