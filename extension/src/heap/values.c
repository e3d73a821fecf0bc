/*
 * values.c
 *		Splits a tuple into the sizes of its values.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/toast_internals.h"

#include "compat.h"
#include "heap/values.h"

static int
compressed_bytes(const char *plain, Form_pg_attribute column)
{
	void	   *compressed = DatumGetPointer(toast_compress_datum(PointerGetDatum(plain), column->attcompression));
	int			bytes;

	if (compressed == NULL)
		return 0;
	bytes = VARSIZE(compressed);
	pfree(compressed);
	return bytes;
}

void
leafwatch_compress_value(SizedValue *value, Form_pg_attribute column)
{
	int			bytes = value->plain != NULL ? compressed_bytes(value->plain, column) : value->compressed_bytes;

	if (bytes > 0)
		*value = (SizedValue) {.bytes = bytes,.header_bytes = VARHDRSZ,.is_compressed = true};
}

/* A value that is stored uncompressed out of line has been tried before, so it is not read. */
static SizedValue
external_value(const char *datum)
{
	struct varatt_external pointer;

	memcpy(&pointer, VARDATA_EXTERNAL(datum), sizeof(pointer));
	return (SizedValue) {
		.bytes = VARHDRSZ + VARATT_EXTERNAL_GET_EXTSIZE(pointer),
		.header_bytes = VARHDRSZ,
		.was_external = true,
		.is_compressed = VARATT_EXTERNAL_GET_EXTSIZE(pointer) + VARHDRSZ < (uint32) pointer.va_rawsize,
	};
}

static SizedValue
describe_value(const char *datum, Form_pg_attribute column)
{
	if (column->attlen > 0)
		return (SizedValue) {.bytes = column->attlen};
	if (VARATT_IS_EXTERNAL(datum))
		return external_value(datum);
	if (VARATT_IS_SHORT(datum))
		return (SizedValue) {.bytes = VARSIZE_SHORT(datum),.header_bytes = VARHDRSZ_SHORT,.plain = datum};
	if (VARATT_IS_COMPRESSED(datum))
		return (SizedValue) {.bytes = VARSIZE(datum),.header_bytes = VARHDRSZ,.is_compressed = true};
	if (column->attstorage != TYPSTORAGE_PLAIN && VARATT_CAN_MAKE_SHORT(datum))
		return (SizedValue) {.bytes = VARATT_CONVERTED_SHORT_SIZE(datum),.header_bytes = VARHDRSZ_SHORT,.plain = datum};
	return (SizedValue) {.bytes = VARSIZE(datum),.header_bytes = VARHDRSZ,.plain = datum};
}

SizedValue *
leafwatch_default_values(TupleDesc columns)
{
	SizedValue *defaults = palloc0(columns->natts * sizeof(SizedValue));

	for (int at = 0; at < columns->natts; at++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, at);
		bool		is_null;
		Datum		datum = getmissingattr(columns, at + 1, &is_null);

		if (is_null)
			continue;
		defaults[at] = describe_value(column->attlen > 0 ? NULL : DatumGetPointer(datum), column);

		/* Once, and not for every row. */
		if (defaults[at].plain != NULL)
			defaults[at].compressed_bytes = compressed_bytes(defaults[at].plain, column);
		defaults[at].plain = NULL;
	}
	return defaults;
}

/* What a value of variable width takes in the tuple, or 0 if its header is damaged. */
static int
stored_bytes(const char *datum, int bytes_left)
{
	if (VARATT_IS_EXTERNAL(datum))
		return bytes_left >= (int) TOAST_POINTER_SIZE && VARATT_IS_EXTERNAL_ONDISK(datum) ? TOAST_POINTER_SIZE : 0;
	if (VARATT_IS_SHORT(datum))
		return VARSIZE_SHORT(datum);
	if (bytes_left < VARHDRSZ || (uintptr_t) datum != INTALIGN(datum))
		return 0;
	return VARSIZE(datum) >= VARHDRSZ ? VARSIZE(datum) : 0;
}

/* Returns the offset at which the value ends, or 0 if that is outside the tuple. */
static int
read_value(const char *tuple, int tuple_bytes, int offset, Form_pg_attribute column, SizedValue *value)
{
	int			bytes;

	if (offset >= tuple_bytes)
		return 0;
	offset = att_align_pointer(offset, column->attalign, column->attlen, tuple + offset);
	if (offset >= tuple_bytes)
		return 0;
	bytes = column->attlen > 0 ? column->attlen : stored_bytes(tuple + offset, tuple_bytes - offset);
	if (bytes == 0 || bytes > tuple_bytes - offset)
		return 0;
	*value = describe_value(tuple + offset, column);
	return offset + bytes;
}

bool
leafwatch_split_tuple(HeapTupleHeader tuple, int tuple_bytes, TupleDesc columns, const SizedValue *defaults, SizedValue *values)
{
	int			stored = Min(HeapTupleHeaderGetNatts(tuple), columns->natts);
	bool		has_nulls = (tuple->t_infomask & HEAP_HASNULL) != 0;
	int			offset = tuple->t_hoff;

	if (offset < SizeofHeapTupleHeader + (has_nulls ? BITMAPLEN(stored) : 0) || offset > tuple_bytes)
		return false;
	for (int at = 0; at < columns->natts && offset > 0; at++)
	{
		if (at >= stored)
			values[at] = defaults[at];
		else if (has_nulls && att_isnull(at, tuple->t_bits))
			values[at] = (SizedValue) {0};
		else
			offset = read_value((char *) tuple, tuple_bytes, offset, TupleDescAttr(columns, at), &values[at]);
	}
	return offset > 0;
}
