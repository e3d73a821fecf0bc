/*
 * row_keys.c
 *		Works out the entry that a row should have.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "catalog/index.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "compat.h"
#include "table.h"
#include "verify/guard.h"
#include "verify/rows.h"

struct RowKeys
{
	Relation	table;
	Tree	   *tree;
	IndexInfo  *definition;
	EState	   *executor;
	ExprContext *context;
	ExprState  *predicate;		/* or NULL */
	Bitmapset  *predicate_columns;	/* counted from 0 */
	Bitmapset  *key_columns;	/* those that the predicate does not use */
	int			column_count;	/* up to the last that either uses */
	Column	   *columns;
	Field	   *values;
	Toast		toast;
};

static Bitmapset *
columns_used(Relation table, List *expressions)
{
	Bitmapset  *attributes = NULL;
	Bitmapset  *columns = NULL;

	pull_varattnos((Node *) expressions, 1, &attributes);
	for (int at = 0; at < RelationGetNumberOfAttributes(table); at++)
	{
		bool		in_whole_row = bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, attributes) &&
			!TupleDescAttr(RelationGetDescr(table), at)->attisdropped;

		if (in_whole_row || bms_is_member(at + 1 - FirstLowInvalidHeapAttributeNumber, attributes))
			columns = bms_add_member(columns, at);
	}
	return columns;
}

static void
choose_columns(RowKeys *keys)
{
	IndexInfo  *definition = keys->definition;
	Bitmapset  *columns = columns_used(keys->table, definition->ii_Expressions);

	for (int at = 0; at < definition->ii_NumIndexAttrs; at++)
	{
		if (definition->ii_IndexAttrNumbers[at] > 0)
			columns = bms_add_member(columns, definition->ii_IndexAttrNumbers[at] - 1);
	}
	keys->predicate_columns = columns_used(keys->table, definition->ii_Predicate);
	keys->key_columns = bms_difference(columns, keys->predicate_columns);
	keys->column_count = Max(bms_prev_member(bms_union(columns, keys->predicate_columns), -1) + 1, 0);
}

RowKeys *
leafwatch_begin_row_keys(Relation table, Tree *tree)
{
	RowKeys    *keys = palloc0(sizeof(RowKeys));
	TupleTableSlot *row = MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsVirtual);

	keys->table = table;
	keys->tree = tree;
	keys->definition = BuildIndexInfo(tree->file.rel);
	keys->executor = CreateExecutorState();
	keys->context = GetPerTupleExprContext(keys->executor);
	keys->context->ecxt_scantuple = row;
	keys->predicate = ExecPrepareQual(keys->definition->ii_Predicate, keys->executor);
	choose_columns(keys);
	keys->columns = leafwatch_columns(RelationGetDescr(table));
	keys->values = palloc(keys->column_count * sizeof(Field));
	keys->toast = (Toast) {.table_oid = table->rd_rel->reltoastrelid,.memory = CurrentMemoryContext};

	memset(row->tts_isnull, true, RelationGetNumberOfAttributes(table) * sizeof(bool));
	ExecStoreVirtualTuple(row);
	return keys;
}

/* A column that was added after the row was written has the default of that time. */
static void
take_row(RowKeys *keys, const ScannedPage *page, OffsetNumber slot)
{
	ItemId		pointer = PageGetItemId(page->page, slot);
	HeapTupleHeader row = leafwatch_tuple_at(keys->table, page, pointer);
	int			stored = Min(keys->column_count, HeapTupleHeaderGetNatts(row));

	if (!leafwatch_take_row(row, ItemIdGetLength(pointer), keys->columns, stored, keys->values))
		leafwatch_report_table_damage(keys->table, page->block, "The values of a row do not fit its size.");
	for (int at = stored; at < keys->column_count; at++)
		keys->values[at].datum = getmissingattr(RelationGetDescr(keys->table), at + 1, &keys->values[at].null);
}

static Datum
open_value(RowKeys *keys, const ScannedPage *page, const Column *column, Datum datum)
{
	if (column->length == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(datum)))
	{
		datum = PointerGetDatum(leafwatch_fetch_toasted(&keys->toast, (struct varlena *) DatumGetPointer(datum)));
		if (DatumGetPointer(datum) == NULL)
			leafwatch_report_table_damage(keys->table, page->block, "A row's value is not in the TOAST table in full.");
	}
	leafwatch_begin_blame(keys->table, page->block);
	if (!leafwatch_open_value(column, &datum))
		leafwatch_report_table_damage(keys->table, page->block, "A value is malformed.");
	leafwatch_end_blame();
	return datum;
}

static void
show_to_expressions(RowKeys *keys, const ScannedPage *page, const Bitmapset *columns)
{
	TupleTableSlot *row = keys->context->ecxt_scantuple;

	for (int at = -1; (at = bms_next_member(columns, at)) >= 0;)
	{
		Field		value = keys->values[at];

		row->tts_isnull[at] = value.null;
		row->tts_values[at] = value.null ? (Datum) 0 : open_value(keys, page, &keys->columns[at], value.datum);
	}
}

static void
form_key(RowKeys *keys, Key *key)
{
	Datum		datums[INDEX_MAX_KEYS];
	bool		nulls[INDEX_MAX_KEYS];

	FormIndexDatum(keys->definition, keys->context->ecxt_scantuple, keys->executor, datums, nulls);
	key->count = keys->tree->column_count;
	for (int at = 0; at < key->count; at++)
	{
		/* An expression can return its value in an expanded form. */
		if (!nulls[at] && keys->tree->columns[at].length == -1)
			datums[at] = PointerGetDatum(PG_DETOAST_DATUM_PACKED(datums[at]));
		key->values[at] = (Field) {datums[at], nulls[at]};
	}
}

/* The predicate comes first, since an expression may fail on the rows that it excludes. */
bool
leafwatch_row_key(RowKeys *keys, const ScannedPage *page, OffsetNumber slot, Key *key)
{
	MemoryContext before = MemoryContextSwitchTo(keys->context->ecxt_per_tuple_memory);
	bool		indexed;

	ResetExprContext(keys->context);
	take_row(keys, page, slot);
	show_to_expressions(keys, page, keys->predicate_columns);
	indexed = ExecQual(keys->predicate, keys->context);
	if (indexed && key != NULL)
	{
		show_to_expressions(keys, page, keys->key_columns);
		form_key(keys, key);
	}
	MemoryContextSwitchTo(before);
	return indexed;
}

bool
leafwatch_is_indexed(RowKeys *keys, const ScannedPage *page, OffsetNumber slot)
{
	return keys->predicate == NULL || leafwatch_row_key(keys, page, slot, NULL);
}

void
leafwatch_end_row_keys(RowKeys *keys)
{
	leafwatch_close_toast(&keys->toast);
	ExecDropSingleTupleTableSlot(keys->context->ecxt_scantuple);
	FreeExecutorState(keys->executor);
}
