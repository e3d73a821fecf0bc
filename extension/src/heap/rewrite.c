/*
 * rewrite.c
 *		Replays VACUUM FULL over live rows, by their sizes alone.
 *
 * A rewrite forms each row anew: dropped columns become null, and columns
 * that were added later get their defaults.  It fetches the values that were
 * out of line, and decides afresh which to compress and which to move out.
 * A TOAST pointer holds its value's size, so the new TOAST table follows from
 * the rows, and none of its pages is needed here.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heaptoast.h"
#include "utils/rel.h"

#include "compat.h"
#include "heap/rewrite.h"

#define CHUNK_BYTES ((int) TOAST_MAX_CHUNK_SIZE)
#define FULL_CHUNK_TUPLE_BYTES ((int) EXTERN_TUPLE_MAX_SIZE)
#define CHUNK_HEADER_BYTES (FULL_CHUNK_TUPLE_BYTES - CHUNK_BYTES)

Rewrite
leafwatch_rewrite_begin(Relation table)
{
	TupleDesc	columns = RelationGetDescr(table);
	Rewrite		rewrite = {
		.table = table,
		.defaults = leafwatch_default_values(columns),
		.values = palloc(columns->natts * sizeof(SizedValue)),
		.rows = filler_begin(RelationGetTargetPageFreeSpace(table, HEAP_DEFAULT_FILLFACTOR)),
		.chunks = filler_begin(0),
	};

	for (int at = 0; at < columns->natts; at++)
		rewrite.has_dropped_column |= TupleDescAttr(columns, at)->attisdropped;
	return rewrite;
}

static Form_pg_attribute
column_at(const Rewrite *rewrite, int at)
{
	return TupleDescAttr(RelationGetDescr(rewrite->table), at);
}

/* The length of the row at hand.  Damaged pointers can claim a gigabyte each. */
static int64
row_bytes(const Rewrite *rewrite)
{
	int			count = RelationGetNumberOfAttributes(rewrite->table);
	bool		has_nulls = false;
	int64		bytes = 0;

	for (int at = 0; at < count; at++)
	{
		const SizedValue *value = &rewrite->values[at];

		if (value->bytes == 0)
			has_nulls = true;
		else if (value->header_bytes == 0 || value->header_bytes == VARHDRSZ)
			bytes = att_align_nominal(bytes, column_at(rewrite, at)->attalign);
		bytes += value->bytes;
	}
	return MAXALIGN(SizeofHeapTupleHeader + (has_nulls ? BITMAPLEN(count) : 0)) + bytes;
}

static double
chunks_bytes(const SizedValue *value)
{
	int			data_bytes = value->bytes - value->header_bytes;
	int			last_bytes = data_bytes % CHUNK_BYTES;

	return (double) (data_bytes / CHUNK_BYTES) * item_bytes(FULL_CHUNK_TUPLE_BYTES) +
		(last_bytes > 0 ? item_bytes(CHUNK_HEADER_BYTES + last_bytes) : 0);
}

static void
move_out(Rewrite *rewrite, SizedValue *value)
{
	int			data_bytes = value->bytes - value->header_bytes;

	filler_add_run(&rewrite->chunks, FULL_CHUNK_TUPLE_BYTES, data_bytes / CHUNK_BYTES);
	if (data_bytes % CHUNK_BYTES > 0)
		filler_add(&rewrite->chunks, CHUNK_HEADER_BYTES + data_bytes % CHUNK_BYTES);
	*value = (SizedValue) {.bytes = TOAST_POINTER_SIZE,.header_bytes = VARHDRSZ_EXTERNAL};
}

/* One of the four rounds in which the server shortens a row, its widest value first. */
typedef struct Round
{
	bool		takes_main;		/* columns of STORAGE MAIN, or else EXTENDED and EXTERNAL */
	bool		compresses;		/* or else it moves values out */
} Round;

/* -1 if the round has no value left that is wider than a pointer. */
static int
widest_value(const Rewrite *rewrite, Round round)
{
	int			widest = -1;
	int			widest_bytes = MAXALIGN(TOAST_POINTER_SIZE);

	for (int at = 0; at < RelationGetNumberOfAttributes(rewrite->table); at++)
	{
		const SizedValue *value = &rewrite->values[at];
		char		storage = column_at(rewrite, at)->attstorage;

		if (value->bytes > widest_bytes && value->header_bytes > 0 &&
			storage != TYPSTORAGE_PLAIN && (storage == TYPSTORAGE_MAIN) == round.takes_main &&
			!(round.compresses && (value->is_compressed || value->is_tried)))
		{
			widest = at;
			widest_bytes = value->bytes;
		}
	}
	return widest;
}

static void
shorten_row(Rewrite *rewrite, Round round, int target_bytes)
{
	bool		has_toast = OidIsValid(rewrite->table->rd_rel->reltoastrelid);
	int			at;

	while ((round.compresses || has_toast) && row_bytes(rewrite) > target_bytes &&
		   (at = widest_value(rewrite, round)) >= 0)
	{
		SizedValue *value = &rewrite->values[at];
		bool		is_hopeless;

		if (round.compresses && column_at(rewrite, at)->attstorage != TYPSTORAGE_EXTERNAL)
			leafwatch_compress_value(value, column_at(rewrite, at));
		value->is_tried = true;

		/* A value that is too wide by itself goes at once, which spares the others their compression. */
		is_hopeless = !round.takes_main && value->bytes + MAXALIGN(SizeofHeapTupleHeader) > target_bytes;
		if (has_toast && (!round.compresses || is_hopeless))
			move_out(rewrite, value);
	}
}

static void
toast_row(Rewrite *rewrite)
{
	int			target_bytes = RelationGetToastTupleTarget(rewrite->table, TOAST_TUPLE_TARGET);

	shorten_row(rewrite, (Round) {.compresses = true}, target_bytes);
	shorten_row(rewrite, (Round) {.compresses = false}, target_bytes);
	shorten_row(rewrite, (Round) {.takes_main = true,.compresses = true}, target_bytes);
	shorten_row(rewrite, (Round) {.takes_main = true,.compresses = false}, TOAST_TUPLE_TARGET_MAIN);
}

/* Sets the dropped columns to null.  True if one of the other values was out of line. */
static bool
drop_columns(Rewrite *rewrite)
{
	bool		has_external = false;

	for (int at = 0; at < RelationGetNumberOfAttributes(rewrite->table); at++)
	{
		SizedValue *value = &rewrite->values[at];
		double		external_bytes = value->was_external ? chunks_bytes(value) : 0;

		rewrite->totals.external_bytes += external_bytes;
		if (column_at(rewrite, at)->attisdropped)
		{
			rewrite->totals.dropped_external_bytes += external_bytes;
			rewrite->totals.dropped_inline_bytes += value->was_external ? TOAST_POINTER_SIZE : value->bytes;
			*value = (SizedValue) {0};
		}
		has_external |= value->was_external;
	}
	return has_external;
}

static bool
keeps_its_size(const Rewrite *rewrite, HeapTupleHeader tuple, int tuple_bytes)
{
	return !rewrite->has_dropped_column && !(tuple->t_infomask & HEAP_HASEXTERNAL) &&
		HeapTupleHeaderGetNatts(tuple) == RelationGetNumberOfAttributes(rewrite->table) &&
		tuple_bytes <= TOAST_TUPLE_THRESHOLD;
}

bool
leafwatch_rewrite_row(Rewrite *rewrite, HeapTupleHeader tuple, int tuple_bytes)
{
	int64		new_bytes = tuple_bytes;

	if (!keeps_its_size(rewrite, tuple, tuple_bytes))
	{
		bool		has_external;

		if (!leafwatch_split_tuple(tuple, tuple_bytes, RelationGetDescr(rewrite->table),
								   rewrite->defaults, rewrite->values))
			return false;
		has_external = drop_columns(rewrite);
		new_bytes = row_bytes(rewrite);
		if (has_external || new_bytes > TOAST_TUPLE_THRESHOLD)
		{
			toast_row(rewrite);
			new_bytes = row_bytes(rewrite);
		}
	}
	filler_add(&rewrite->rows, Min(new_bytes, MaxHeapTupleSize));
	return true;
}
