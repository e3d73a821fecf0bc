/*
 * values.h
 *		Takes values out of stored bytes, and trusts no length in them.
 */
#ifndef LEAFWATCH_VERIFY_VALUES_H
#define LEAFWATCH_VERIFY_VALUES_H

#include "access/htup.h"
#include "access/tupdesc.h"

typedef struct Column
{
	Oid			type;			/* a domain's base type, and invalid if dropped */
	int16		length;
	bool		by_value;
	char		alignment;
} Column;

typedef struct Field
{
	Datum		datum;
	bool		null;
} Field;

/* What is left to read.  Alignment counts from start. */
typedef struct Bytes
{
	char	   *start;
	Size		at;
	Size		end;
} Bytes;

extern Column *leafwatch_columns(TupleDesc descriptor);

/* These are false if a value does not lie within the bytes.  They look at no more than its header. */
extern bool leafwatch_take_value(Bytes *bytes, const Column *column, Datum *datum);
extern bool leafwatch_take_values(Bytes *bytes, const Column *columns, int count, const uint8 *present, Field *values);

/* The first count columns of a row, which must have as many. */
extern bool leafwatch_take_row(HeapTupleHeader row, Size row_bytes, const Column *columns, int count, Field *values);

/* Decompresses a value that was taken.  False if its type's code must not see it, as for a TOAST pointer. */
extern bool leafwatch_open_value(const Column *column, Datum *datum);

/* Whether the lengths inside a plain value agree with its size.  True for a type that we do not know. */
extern bool leafwatch_has_sound_contents(Oid type, struct varlena *value);

#endif							/* LEAFWATCH_VERIFY_VALUES_H */
