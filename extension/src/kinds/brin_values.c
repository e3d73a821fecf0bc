/*
 * brin_values.c
 *		Takes the values of a BRIN index's column out of rows and summaries.
 *
 * The server trusts the lengths in a tuple.  Here each is checked first, so
 * that a damaged page raises an error and does not crash.
 */
#include "postgres.h"

#include <sys/socket.h>

#include "access/detoast.h"
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "access/transam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/inet.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "kinds/brin_ranges.h"

/* Neither pglz nor LZ4 does better. */
#define BEST_COMPRESSION 256

/* PostgreSQL names each of them after its type. */
static const char *
find_multi_opclass(Oid type)
{
	HeapTuple	found = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	char	   *name;

	if (!HeapTupleIsValid(found))
		return NULL;
	name = psprintf("%s_minmax_multi_ops", NameStr(((Form_pg_type) GETSTRUCT(found))->typname));
	ReleaseSysCache(found);
	return SearchSysCacheExists3(CLAAMNAMENSP, ObjectIdGetDatum(BRIN_AM_OID), CStringGetDatum(name),
								 ObjectIdGetDatum(PG_CATALOG_NAMESPACE)) ? name : NULL;
}

static const char *
describe_key(Relation index, int key, RangeColumn *column)
{
	Oid			type = index->rd_opcintype[key];
	Oid			family = index->rd_opfamily[key];
	Oid			layout = index_getprocid(index, key + 1, BRIN_PROCNUM_OPCINFO);

	if (index->rd_index->indkey.values[key] == 0)
		return "Leafwatch does not evaluate an index's expression.";
	if (family >= FirstNormalObjectId || type >= FirstNormalObjectId ||
		TupleDescAttr(index->rd_att, key)->atttypid != type ||
		(layout != F_BRIN_MINMAX_OPCINFO && layout != F_BRIN_MINMAX_MULTI_OPCINFO))
		return "Leafwatch reads the summaries of only PostgreSQL's minmax and minmax-multi operator classes.";

	*column = (RangeColumn) {
		.desc = brin_build_desc(index),
		.key = key,
		.table_column = index->rd_index->indkey.values[key],
		.type = type,
		.is_multi = layout == F_BRIN_MINMAX_MULTI_OPCINFO,
		.multi_opclass = layout == F_BRIN_MINMAX_OPCINFO ? find_multi_opclass(type) : NULL,
		.collation = index->rd_indcollation[key],
	};
	get_typlenbyval(type, &column->type_bytes, &column->is_by_value);
	fmgr_info(get_opcode(get_opfamily_member(family, type, type, BTLessStrategyNumber)), &column->less);
	return NULL;
}

const char *
leafwatch_choose_column(Relation index, Relation table, int key_column, RangeColumn *column)
{
	int			key_count = IndexRelationGetNumberOfKeyAttributes(index);

	if (key_column > key_count)
		ereport(ERROR,
				errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key_column must be between 1 and %d", key_count),
				errhint("Leave it out for the default."));
	if (!leafwatch_can_judge(table))
		return "The table does not use the heap access method.";
	if (!heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL))
		return "Leafwatch does not evaluate a partial index's predicate.";
	for (int key = 0; key_column == 0 && key < key_count; key++)
	{
		if (describe_key(index, key, column) == NULL)
			return NULL;
	}
	return describe_key(index, Max(key_column, 1) - 1, column);
}

/* What a value of variable width claims to take, or 0 if its header is damaged.  It may be unaligned. */
static Size
claimed_bytes(const char *start, const char *end)
{
	varattrib_4b header = {0};

	if (VARATT_IS_EXTERNAL(start))
		return end - start > 1 && VARATT_IS_EXTERNAL_ONDISK(start) ? TOAST_POINTER_SIZE : 0;
	if (VARATT_IS_SHORT(start))
		return VARSIZE_SHORT(start);
	if (end - start < VARHDRSZ)
		return 0;
	memcpy(&header, start, VARHDRSZ);
	return VARSIZE(&header) >= (VARATT_IS_COMPRESSED(start) ? sizeof(header) : VARHDRSZ) ? VARSIZE(&header) : 0;
}

const char *
leafwatch_next_value(const char **at, const char *end, int type_bytes, char alignment)
{
	const char *start;
	Size		bytes;

	if (*at >= end)
		return NULL;
	start = (const char *) att_align_pointer((uintptr_t) *at, alignment, type_bytes, *at);
	if (start >= end)
		return NULL;
	bytes = type_bytes > 0 ? type_bytes : claimed_bytes(start, end);
	if (bytes == 0 || bytes > end - start)
		return NULL;
	*at = start + bytes;
	return start;
}

struct varlena *
leafwatch_plain_copy(const char *start, const char *end)
{
	struct varlena *copy = memcpy(palloc(end - start), start, end - start);

	if (VARATT_IS_EXTERNAL(copy) ||
		(VARATT_IS_COMPRESSED(copy) && VARDATA_COMPRESSED_GET_EXTSIZE(copy) > BEST_COMPRESSION * (end - start)))
		return NULL;
	return detoast_attr(copy);
}

/* These types have a header of their own, which their code trusts.  Strings have none. */
static bool
is_well_formed(Oid type, struct varlena *value)
{
	Size		bytes = VARSIZE(value) - VARHDRSZ;
	inet_struct *address = (inet_struct *) VARDATA(value);

	switch (type)
	{
		case NUMERICOID:
			/* The top bit marks the forms that have no second word. */
			return bytes >= 4 || (bytes == 2 && (*(uint16 *) VARDATA(value) & 0x8000) != 0);
		case BITOID:
		case VARBITOID:
			return bytes >= sizeof(int32);
		case INETOID:
			return bytes > 2 && bytes - 2 == (address->family == PGSQL_AF_INET ? 4 : 16) && address->bits <= 8 * (bytes - 2);
		default:
			return true;
	}
}

bool
leafwatch_copy_value(const RangeColumn *column, const char *start, const char *end, Datum *value)
{
	struct varlena *plain;
	Datum		aligned = 0;

	if (column->is_by_value)
	{
		*value = fetch_att(memcpy(&aligned, start, end - start), true, column->type_bytes);
		return true;
	}
	if (column->type_bytes > 0)
	{
		*value = PointerGetDatum(memcpy(palloc(end - start), start, end - start));
		return column->type != NAMEOID || memchr(start, '\0', end - start) != NULL;
	}
	plain = leafwatch_plain_copy(start, end);
	*value = PointerGetDatum(plain);
	return plain != NULL && is_well_formed(column->type, plain);
}

/* Fetching a value that is stored out of line would scan the TOAST table's index. */
static bool
add_value(ValueReader *reader, const char *start, const char *end)
{
	if (reader->column->type_bytes < 0 && VARATT_IS_EXTERNAL(start))
		return reader->has_passed_over = true;
	return leafwatch_copy_value(reader->column, start, end, &reader->values[reader->value_count++]);
}

/* False if the row is damaged. */
static bool
add_row(ValueReader *reader, HeapTupleHeader tuple, int tuple_bytes)
{
	TupleDesc	columns = RelationGetDescr(reader->pages.table);
	int			wanted = reader->column->table_column;
	bool		has_nulls = (tuple->t_infomask & HEAP_HASNULL) != 0;
	const char *end = (char *) tuple + tuple_bytes;
	const char *at = (char *) tuple + tuple->t_hoff;
	const char *start = NULL;

	if (wanted > HeapTupleHeaderGetNatts(tuple))
	{
		bool		is_null;

		reader->values[reader->value_count] = getmissingattr(columns, wanted, &is_null);
		reader->value_count += !is_null;
		return true;
	}
	if (tuple->t_hoff < SizeofHeapTupleHeader + (has_nulls ? BITMAPLEN(wanted) : 0) || tuple->t_hoff > tuple_bytes)
		return false;
	if (has_nulls && att_isnull(wanted - 1, tuple->t_bits))
		return true;
	for (int position = 0; position < wanted; position++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, position);

		if (has_nulls && att_isnull(position, tuple->t_bits))
			continue;
		if ((start = leafwatch_next_value(&at, end, column->attlen, column->attalign)) == NULL)
			return false;
	}
	return start != NULL && add_value(reader, start, at);
}

static void
copy_live_rows(ValueReader *reader, const ScannedPage *scanned)
{
	Relation	table = reader->pages.table;

	if (!PageIsNew(scanned->page) && ((PageHeader) scanned->page)->pd_special != BLCKSZ)
		leafwatch_report_table_damage(table, scanned->block, "It is not a page of a table.");
	for (int offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(scanned->page); offset++)
	{
		ItemId		item = PageGetItemId(scanned->page, offset);

		if (ItemIdIsNormal(item) && leafwatch_is_live(leafwatch_tuple_at(table, scanned, item)))
			reader->live[reader->row_count++] = *item;
	}
	memcpy(reader->copy.data, scanned->page, BLCKSZ);
}

bool
leafwatch_next_values(ValueReader *reader)
{
	ErrorContextCallback context = {.previous = error_context_stack,.callback = leafwatch_name_page,.arg = &reader->pages};
	ScannedPage scanned;
	MemoryContext outer;

	if (!leafwatch_scan_next(reader->pages.scanner, &scanned))
		return false;
	reader->pages.current_block = scanned.block;
	reader->pages.pages_visited++;
	reader->row_count = reader->value_count = 0;

	error_context_stack = &context;
	copy_live_rows(reader, &scanned);
	leafwatch_scan_release(reader->pages.scanner);

	MemoryContextReset(reader->context);
	outer = MemoryContextSwitchTo(reader->context);
	for (ItemId item = reader->live; item < reader->live + reader->row_count; item++)
	{
		if (!add_row(reader, (HeapTupleHeader) (reader->copy.data + ItemIdGetOffset(item)), ItemIdGetLength(item)))
			leafwatch_report_table_damage(reader->pages.table, scanned.block, "A row's values do not fit in it.");
	}
	MemoryContextSwitchTo(outer);
	error_context_stack = context.previous;
	return true;
}
