/*
 * gin_lists.c
 *		Decodes GIN's posting lists, and works out the bytes that their gaps take.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "kinds/gin.h"

/* GIN numbers a row by its block, followed by this many bits for its offset. */
#define OFFSET_BITS 11

uint64
leafwatch_gin_row_number(const ItemPointerData *row)
{
	return (uint64) ItemPointerGetBlockNumberNoCheck(row) << OFFSET_BITS | ItemPointerGetOffsetNumberNoCheck(row);
}

int
leafwatch_gin_varbyte_bytes(uint64 gap)
{
	return 1 + pg_leftmost_one_pos64(gap | 1) / 7;
}

int
leafwatch_gin_gap_bytes_of(const ItemPointerData *rows, int count)
{
	int			bytes = 0;

	for (int at = 1; at < count; at++)
		bytes += leafwatch_gin_varbyte_bytes(leafwatch_gin_row_number(&rows[at]) - leafwatch_gin_row_number(&rows[at - 1]));
	return bytes;
}

static void
report_bad_list(Relation index, const ScannedPage *scanned)
{
	leafwatch_report_damage(index, scanned->block, "A list of row pointers does not fit where it is.");
}

/* Returns the number of rows, which is at most one more than that of bytes. */
static int
decode_segment(const GinPostingList *segment, ItemPointerData *rows)
{
	uint64		number = leafwatch_gin_row_number(&segment->first);
	int			count = 0;
	int			shift = 0;

	rows[count++] = segment->first;
	for (int at = 0; at < segment->nbytes; at++)
	{
		number += (uint64) (segment->bytes[at] & 0x7F) << shift;
		shift = segment->bytes[at] & 0x80 ? Min(shift + 7, 42) : 0;
		if (shift > 0)
			continue;
		ItemPointerSetBlockNumber(&rows[count], (BlockNumber) (number >> OFFSET_BITS));
		rows[count++].ip_posid = number & ((1 << OFFSET_BITS) - 1);
	}
	return count;
}

/* Returns how many bytes the segment at start takes, which must be within those that are left. */
static Size
segment_bytes(Relation index, const ScannedPage *scanned, const char *start, Size bytes_left)
{
	if (bytes_left < LIST_HEADER_BYTES || SizeOfGinPostingList((const GinPostingList *) start) > bytes_left)
		report_bad_list(index, scanned);
	return SizeOfGinPostingList((const GinPostingList *) start);
}

/* Pages that pg_upgrade brought from before 9.4 have plain arrays. */
static int
copy_rows(Relation index, const ScannedPage *scanned, const char *start, Size bytes_left, int count, ItemPointerData *rows)
{
	if (count * sizeof(ItemPointerData) > bytes_left)
		report_bad_list(index, scanned);
	memcpy(rows, start, count * sizeof(ItemPointerData));
	return count;
}

int
leafwatch_gin_decode_leaf(Relation index, const ScannedPage *scanned, ItemPointerData *rows)
{
	Page		page = scanned->page;
	const char *start = GinDataPageGetData(page);
	Size		bytes = GinDataLeafPageGetPostingListSize(page);
	int			count = 0;

	if (!GinPageIsCompressed(page))
		return copy_rows(index, scanned, start, GinDataPageMaxDataSize, GinPageGetOpaque(page)->maxoff, rows);
	if (bytes > GinDataPageMaxDataSize)
		report_bad_list(index, scanned);
	for (Size at = 0, length; at < bytes; at += length)
	{
		length = segment_bytes(index, scanned, start + at, bytes - at);
		count += decode_segment((const GinPostingList *) (start + at), rows + count);
	}
	return count;
}

int
leafwatch_gin_decode_list(Relation index, const ScannedPage *scanned, IndexTuple tuple, ItemPointerData *rows)
{
	Size		key_bytes = GinGetPostingOffset(tuple);

	if (key_bytes > IndexTupleSize(tuple) || key_bytes != SHORTALIGN(key_bytes))
		report_bad_list(index, scanned);
	if (!GinItupIsCompressed(tuple))
		return copy_rows(index, scanned, GinGetPosting(tuple), IndexTupleSize(tuple) - key_bytes, GinGetNPosting(tuple), rows);
	segment_bytes(index, scanned, GinGetPosting(tuple), IndexTupleSize(tuple) - key_bytes);
	return decode_segment((const GinPostingList *) GinGetPosting(tuple), rows);
}
