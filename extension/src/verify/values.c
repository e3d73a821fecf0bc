/*
 * values.c
 *		Takes values out of stored bytes, and trusts no length in them.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "access/toast_compression.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "verify/values.h"

/* LZ4's limit.  That of pglz is lower. */
#define MAX_COMPRESSION_RATIO 256

Column *
leafwatch_columns(TupleDesc descriptor)
{
	Column	   *columns = palloc(descriptor->natts * sizeof(Column));

	for (int at = 0; at < descriptor->natts; at++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, at);

		columns[at] = (Column) {attribute->attisdropped ? InvalidOid : getBaseType(attribute->atttypid),
		attribute->attlen, attribute->attbyval, attribute->attalign};
	}
	return columns;
}

/* 0 if the header is not one that can be stored. */
static Size
varlena_bytes(char *value, Size room, bool aligned)
{
	if (VARATT_IS_1B_E(value))
		return room >= VARHDRSZ_EXTERNAL && VARTAG_EXTERNAL(value) == VARTAG_ONDISK ? VARSIZE_EXTERNAL(value) : 0;
	if (VARATT_IS_1B(value))
		return VARSIZE_1B(value);
	if (!aligned || room < VARHDRSZ || VARSIZE_4B(value) < (VARATT_IS_4B_C(value) ? VARHDRSZ_COMPRESSED : VARHDRSZ))
		return 0;
	return VARSIZE_4B(value);
}

bool
leafwatch_take_value(Bytes *bytes, const Column *column, Datum *datum)
{
	Size		aligned = att_align_nominal(bytes->at, column->alignment);
	Size		length = column->length;
	char	   *value;

	/* A short header is not aligned, and is told from padding by not being zero. */
	if (column->length != -1 || bytes->at >= bytes->end || bytes->start[bytes->at] == 0)
		bytes->at = aligned;
	if (bytes->at >= bytes->end)
		return false;

	value = bytes->start + bytes->at;
	if (column->length == -1)
		length = varlena_bytes(value, bytes->end - bytes->at, bytes->at == aligned);
	else if (column->length == -2)
		length = strnlen(value, bytes->end - bytes->at) + 1;
	if (length == 0 || length > bytes->end - bytes->at)
		return false;

	*datum = fetch_att(value, column->by_value, column->length);
	bytes->at += length;
	return true;
}

bool
leafwatch_take_values(Bytes *bytes, const Column *columns, int count, const uint8 *present, Field *values)
{
	for (int at = 0; at < count; at++)
	{
		values[at] = (Field) {.null = present != NULL && att_isnull(at, present)};
		if (!values[at].null && !leafwatch_take_value(bytes, &columns[at], &values[at].datum))
			return false;
	}
	return true;
}

bool
leafwatch_take_row(HeapTupleHeader row, Size row_bytes, const Column *columns, int count, Field *values)
{
	bool		has_nulls = (row->t_infomask & HEAP_HASNULL) != 0;
	Size		header_bytes = SizeofHeapTupleHeader + (has_nulls ? BITMAPLEN(HeapTupleHeaderGetNatts(row)) : 0);
	Bytes		bytes = {(char *) row, row->t_hoff, row_bytes};

	return bytes.at >= header_bytes && bytes.at == MAXALIGN(bytes.at) && bytes.at <= bytes.end &&
		leafwatch_take_values(&bytes, columns, count, has_nulls ? row->t_bits : NULL, values);
}

bool
leafwatch_open_value(const Column *column, Datum *datum)
{
	struct varlena *value = (struct varlena *) DatumGetPointer(*datum);

	if (column->type == NAMEOID)
		return strnlen((char *) value, NAMEDATALEN) < NAMEDATALEN;
	if (column->length != -1)
		return true;
	if (VARATT_IS_EXTERNAL(value))
		return false;
	if (VARATT_IS_COMPRESSED(value))
	{
		if (VARDATA_COMPRESSED_GET_COMPRESS_METHOD(value) >= TOAST_INVALID_COMPRESSION_ID ||
			VARDATA_COMPRESSED_GET_EXTSIZE(value) / MAX_COMPRESSION_RATIO > VARSIZE(value))
			return false;
		value = detoast_attr(value);
		*datum = PointerGetDatum(value);
	}
	return leafwatch_has_sound_contents(column->type, value);
}
