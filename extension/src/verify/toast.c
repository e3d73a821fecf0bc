/*
 * toast.c
 *		Fetches a value from a TOAST table, and writes nothing.
 *
 * The server's own fetch is an index scan, which prunes the pages that it
 * visits and believes their lengths.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/toast_internals.h"
#include "lib/stringinfo.h"
#include "utils/rel.h"

#include "compat.h"
#include "table.h"
#include "verify/rows.h"
#include "verify/search.h"

enum
{
	CHUNK_ID, CHUNK_SEQ, CHUNK_DATA, CHUNK_COLUMNS
};

static void
open_toast(Toast *toast)
{
	MemoryContext before = MemoryContextSwitchTo(toast->memory);
	Relation	table = relation_open(toast->table_oid, AccessShareLock);
	Relation	index = relation_open(toast_get_valid_index(toast->table_oid, AccessShareLock), AccessShareLock);

	toast->file = leafwatch_open_file(table, false);
	toast->columns = leafwatch_columns(RelationGetDescr(table));
	toast->tree = leafwatch_open_tree(index, false);
	MemoryContextSwitchTo(before);
}

/* A chunk is visible whenever its row is, so only its key is looked at. */
static bool
append_chunk_at(Toast *toast, ItemPointer row, const Key *key, StringInfo value)
{
	BlockNumber block = ItemPointerGetBlockNumberNoCheck(row);
	OffsetNumber slot = ItemPointerGetOffsetNumberNoCheck(row);
	Key			found = {.count = CHUNK_COLUMNS};
	PageCopy	copy;
	const ScannedPage *page;
	ItemId		pointer;
	char	   *data;

	if (!leafwatch_has_block(&toast->file, block))
		return false;
	page = leafwatch_copy_page(&toast->file, block, &copy);
	if (!leafwatch_starts_chain(toast->file.rel, page, slot) || !ItemIdIsNormal(pointer = PageGetItemId(page->page, slot)))
		return false;
	if (!leafwatch_take_row(leafwatch_tuple_at(toast->file.rel, page, pointer), ItemIdGetLength(pointer),
							toast->columns, CHUNK_COLUMNS, found.values) ||
		found.values[CHUNK_DATA].null || leafwatch_compare_keys(toast->tree, key, &found) != 0)
		return false;

	data = DatumGetPointer(found.values[CHUNK_DATA].datum);
	if (VARATT_IS_EXTERNAL(data) || VARATT_IS_COMPRESSED(data))
		return false;
	appendBinaryStringInfo(value, VARDATA_ANY(data), VARSIZE_ANY_EXHDR(data));
	return true;
}

static bool
append_chunk(Toast *toast, Oid value_id, int32 sequence, StringInfo value)
{
	Key			key = {2, {{ObjectIdGetDatum(value_id)}, {Int32GetDatum(sequence)}}};
	Cursor		cursor;

	leafwatch_seek_key(&cursor, toast->tree, &key, NULL);
	while (leafwatch_next_entry(&cursor))
	{
		for (int at = 0; at < cursor.entry.row_count; at++)
		{
			if (append_chunk_at(toast, &cursor.entry.rows[at], &key, value))
				return true;
		}
	}
	return false;
}

struct varlena *
leafwatch_fetch_toasted(Toast *toast, struct varlena *pointer)
{
	struct varatt_external stored;
	StringInfoData value;
	int			size;

	VARATT_EXTERNAL_GET_POINTER(stored, pointer);
	size = VARHDRSZ + VARATT_EXTERNAL_GET_EXTSIZE(stored);
	if (!OidIsValid(toast->table_oid) || stored.va_toastrelid != toast->table_oid || size < VARHDRSZ_COMPRESSED)
		return NULL;
	if (toast->tree == NULL)
		open_toast(toast);

	initStringInfo(&value);
	appendStringInfoSpaces(&value, VARHDRSZ);
	for (int32 sequence = 0; value.len < size; sequence++)
	{
		if (!append_chunk(toast, stored.va_valueid, sequence, &value))
			return NULL;
	}
	if (VARATT_EXTERNAL_IS_COMPRESSED(stored))
		SET_VARSIZE_COMPRESSED(value.data, size);
	else
		SET_VARSIZE(value.data, size);
	return value.len == size ? (struct varlena *) value.data : NULL;
}

void
leafwatch_close_toast(Toast *toast)
{
	if (toast->tree == NULL)
		return;
	leafwatch_scan_end(toast->tree->file.scanner);
	leafwatch_scan_end(toast->file.scanner);
	leafwatch_close(toast->tree->file.rel);
	leafwatch_close(toast->file.rel);
}
