/*
 * contents.c
 *		Checks the lengths that the server's own types keep inside a value.
 *
 * Their comparison functions believe those lengths, so a value of the right
 * size could still send them far outside the page.
 */
#include "postgres.h"

#include <sys/socket.h>

#include "access/detoast.h"
#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "tsearch/ts_type.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/inet.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/multirangetypes.h"
#include "utils/rangetypes.h"
#include "utils/typcache.h"

#include "compat.h"
#include "verify/values.h"

/* Set in the first word of every numeric that has no second word for its weight. */
#define NUMERIC_HAS_NO_WEIGHT 0x8000

/* A multirange's item with this bit is an offset, and without it the length of the range before. */
#define MULTIRANGE_ITEM_IS_OFFSET 0x80000000

static const Column numeric_column = {NUMERICOID, -1, false, TYPALIGN_INT};

static Column
column_of(Oid type)
{
	TypeCacheEntry *known = lookup_type_cache(type, TYPECACHE_DOMAIN_BASE_INFO);

	return (Column) {known->typtype == TYPTYPE_DOMAIN ? known->domainBaseType : type,
	known->typlen, known->typbyval, known->typalign};
}

static bool
take_sound_value(Bytes *bytes, const Column *column)
{
	Datum		datum;

	return leafwatch_take_value(bytes, column, &datum) && leafwatch_open_value(column, &datum);
}

static bool
is_sound_numeric(const char *data, Size size)
{
	uint16		header;

	if (size < sizeof(header) || size % sizeof(header) != 0)
		return false;
	memcpy(&header, data, sizeof(header));
	return (header & NUMERIC_HAS_NO_WEIGHT) || size >= 2 * sizeof(header);
}

static bool
is_sound_address(const inet_struct *address, Size size)
{
	Size		header = offsetof(inet_struct, ipaddr);

	return size > header && size - header == (address->family == PGSQL_AF_INET ? 4 : 16) &&
		address->bits <= (size - header) * BITS_PER_BYTE;
}

static bool
is_sound_bit_string(const char *data, Size size)
{
	uint32		bits;

	if (size < sizeof(bits))
		return false;
	memcpy(&bits, data, sizeof(bits));
	return ((uint64) bits + BITS_PER_BYTE - 1) / BITS_PER_BYTE == size - sizeof(bits);
}

static bool
is_sound_text_vector(TSVector vector)
{
	Size		room;

	if (VARSIZE(vector) < DATAHDRSIZE || vector->size < 0 || VARSIZE(vector) < CALCDATASIZE((Size) vector->size, 0))
		return false;
	room = VARSIZE(vector) - CALCDATASIZE((Size) vector->size, 0);
	for (WordEntry *word = ARRPTR(vector); word < ARRPTR(vector) + vector->size; word++)
	{
		Size		end = word->pos + word->len;

		if (word->haspos)
			end = SHORTALIGN(end) + sizeof(uint16);
		if (end > room || end + POSDATALEN(vector, word) * sizeof(WordEntryPos) > room)
			return false;
	}
	return true;
}

static bool is_sound_json(JsonbContainer *container, Size size);

static bool
is_sound_json_child(JEntry child, Bytes bytes)
{
	if (!JBE_ISNUMERIC(child) && !JBE_ISCONTAINER(child))
		return JBE_ISSTRING(child) || JBE_ISNULL(child) || JBE_ISBOOL(child);
	bytes.at = INTALIGN(bytes.at);
	if (JBE_ISNUMERIC(child))
		return take_sound_value(&bytes, &numeric_column);
	return bytes.at <= bytes.end && is_sound_json((JsonbContainer *) (bytes.start + bytes.at), bytes.end - bytes.at);
}

static bool
is_sound_json(JsonbContainer *container, Size size)
{
	Size		keys,
				children,
				header;
	Bytes		child = {0};

	check_stack_depth();
	if (size < sizeof(uint32) || JsonContainerIsObject(container) == JsonContainerIsArray(container))
		return false;
	keys = JsonContainerIsObject(container) ? JsonContainerSize(container) : 0;
	children = keys + JsonContainerSize(container);
	header = sizeof(uint32) + children * sizeof(JEntry);
	if (header > size || (JsonContainerIsScalar(container) && (children != 1 || JBE_ISCONTAINER(container->children[0]))))
		return false;

	child.start = (char *) container + header;
	for (Size at = 0; at < children; at++)
	{
		JEntry		entry = container->children[at];

		child.at = child.end;
		JBE_ADVANCE_OFFSET(child.end, entry);
		if (child.end < child.at || child.end > size - header ||
			(at < keys && !JBE_ISSTRING(entry)) || !is_sound_json_child(entry, child))
			return false;
	}
	return true;
}

/* -1 if the dimensions are impossible. */
static int64
count_elements(ArrayType *array)
{
	int64		count;

	if (VARSIZE(array) < sizeof(ArrayType) || ARR_NDIM(array) < 0 || ARR_NDIM(array) > MAXDIM ||
		VARSIZE(array) < ARR_OVERHEAD_NONULLS(ARR_NDIM(array)))
		return -1;
	count = ARR_NDIM(array) > 0;
	for (int at = 0; at < ARR_NDIM(array); at++)
	{
		count *= ARR_DIMS(array)[at];
		if (count < 0 || count > PG_INT32_MAX - BITS_PER_BYTE)
			return -1;
	}
	return count;
}

static bool
is_sound_array(ArrayType *array, Oid element_type)
{
	Column		element = column_of(element_type);
	int64		count = count_elements(array);
	Bytes		bytes = {(char *) array, 0, VARSIZE(array)};

	if (count < 0 || ARR_ELEMTYPE(array) != element_type)
		return false;
	bytes.at = ARR_DATA_OFFSET(array);
	if (bytes.at > bytes.end || (ARR_HASNULL(array) && bytes.at != ARR_OVERHEAD_WITHNULLS(ARR_NDIM(array), count)))
		return false;

	for (int at = 0; at < count; at++)
	{
		if (ARR_HASNULL(array) && att_isnull(at, ARR_NULLBITMAP(array)))
			continue;
		if (!take_sound_value(&bytes, &element))
			return false;
		bytes.at = att_align_nominal(bytes.at, element.alignment);
	}
	return true;
}

/* No stored bound is null.  The server would skip it, and then compare a null pointer. */
static bool
has_sound_bounds(Bytes bytes, const Column *bound, char flags)
{
	return (flags & (RANGE_LB_NULL | RANGE_UB_NULL)) == 0 &&
		(!RANGE_HAS_LBOUND(flags) || take_sound_value(&bytes, bound)) &&
		(!RANGE_HAS_UBOUND(flags) || take_sound_value(&bytes, bound));
}

/* The bounds that it has come after the header, and the last byte says which. */
static bool
is_sound_range(RangeType *range, Oid type)
{
	Column		bound = column_of(lookup_type_cache(type, TYPECACHE_RANGE_INFO)->rngelemtype->type_id);
	Bytes		bytes = {(char *) range, sizeof(RangeType), VARSIZE(range) - 1};
	char		flags = bytes.start[bytes.end];

	return bytes.at <= bytes.end && RangeTypeGetOid(range) == type && has_sound_bounds(bytes, &bound, flags);
}

/* After the header come an item for each range but the first, the flags of each, and then their bounds. */
static bool
is_sound_multirange(MultirangeType *ranges, Oid type)
{
	Column		bound = column_of(lookup_type_cache(type, TYPECACHE_MULTIRANGE_INFO)->rngtype->rngelemtype->type_id);
	const uint32 *items = (uint32 *) (ranges + 1);
	Bytes		bytes = {(char *) ranges, 0, VARSIZE(ranges)};
	Size		flags,
				bounds;

	if (bytes.end < sizeof(MultirangeType) || MultirangeTypeGetOid(ranges) != type || ranges->rangeCount > bytes.end)
		return false;
	if (ranges->rangeCount == 0)
		return true;
	flags = sizeof(MultirangeType) + (ranges->rangeCount - 1) * sizeof(uint32);
	bytes.at = bounds = att_align_nominal(flags + ranges->rangeCount, bound.alignment);
	for (uint32 at = 0; at < ranges->rangeCount; at++)
	{
		if (at > 0)
			bytes.at = (items[at - 1] & MULTIRANGE_ITEM_IS_OFFSET ? bounds : bytes.at) + (items[at - 1] & ~MULTIRANGE_ITEM_IS_OFFSET);
		if (bytes.at > bytes.end || bytes.at != att_align_nominal(bytes.at, bound.alignment) ||
			(bytes.start[flags + at] & RANGE_EMPTY) || !has_sound_bounds(bytes, &bound, bytes.start[flags + at]))
			return false;
	}
	return true;
}

static bool
is_sound_composite(HeapTupleHeader row, Oid type)
{
	TupleDesc	descriptor = lookup_type_cache(type, TYPECACHE_TUPDESC)->tupDesc;
	int			count = descriptor->natts;
	Column	   *columns;
	Field	   *values = palloc(count * sizeof(Field));

	PinTupleDesc(descriptor);
	columns = leafwatch_columns(descriptor);
	ReleaseTupleDesc(descriptor);

	if (VARSIZE(row) < SizeofHeapTupleHeader || HeapTupleHeaderGetTypeId(row) != type)
		return false;
	count = Min(count, HeapTupleHeaderGetNatts(row));
	if (!leafwatch_take_row(row, VARSIZE(row), columns, count, values))
		return false;
	for (int at = 0; at < count; at++)
	{
		if (!values[at].null && !leafwatch_open_value(&columns[at], &values[at].datum))
			return false;
	}
	return true;
}

/* detoast_attr gives a value with a short header the long one, and with it its alignment. */
static bool
is_sound_container(Oid type, struct varlena *value)
{
	TypeCacheEntry *known = lookup_type_cache(type, 0);

	check_stack_depth();
	if (known->typtype == TYPTYPE_RANGE)
		return is_sound_range((RangeType *) detoast_attr(value), type);
	if (known->typtype == TYPTYPE_MULTIRANGE)
		return is_sound_multirange((MultirangeType *) detoast_attr(value), type);
	if (known->typtype == TYPTYPE_COMPOSITE)
		return is_sound_composite((HeapTupleHeader) detoast_attr(value), type);
	return !IsTrueArrayType(known) || is_sound_array((ArrayType *) detoast_attr(value), known->typelem);
}

bool
leafwatch_has_sound_contents(Oid type, struct varlena *value)
{
	Size		size = VARSIZE_ANY_EXHDR(value);

	switch (type)
	{
		case InvalidOid:
		case TEXTOID:
		case VARCHAROID:
			return true;
		case NUMERICOID:
			return is_sound_numeric(VARDATA_ANY(value), size);
		case INETOID:
		case CIDROID:
			return is_sound_address((inet_struct *) VARDATA_ANY(value), size);
		case BITOID:
		case VARBITOID:
			return is_sound_bit_string(VARDATA_ANY(value), size);
		case TSVECTOROID:
			return is_sound_text_vector((TSVector) detoast_attr(value));
		case JSONBOID:
			return is_sound_json(&((Jsonb *) detoast_attr(value))->root, size);
		default:
			return is_sound_container(type, value);
	}
}
