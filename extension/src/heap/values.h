/*
 * values.h
 *		Splits a tuple into the sizes of its values.
 */
#ifndef LEAFWATCH_HEAP_VALUES_H
#define LEAFWATCH_HEAP_VALUES_H

#include "access/htup_details.h"

/* A value as a rewrite holds it before it turns to TOAST.  All zeros is a null. */
typedef struct SizedValue
{
	int			bytes;			/* with its header, and fetched if it was out of line */
	int			header_bytes;	/* 0 for a type of fixed width */
	bool		was_external;
	bool		is_compressed;
	bool		is_tried;		/* for compression, in this row */
	const char *plain;			/* its bytes, if compressing them is yet to be tried */
	int			compressed_bytes;	/* otherwise the outcome, or 0 for no gain */
} SizedValue;

/* What each column is in a row that was written before the column was added. */
extern SizedValue *leafwatch_default_values(TupleDesc columns);

/*
 * Fills one SizedValue for each column, which may point into the tuple.  False if
 * the tuple is damaged: unlike the server, this never reads past its end.
 */
extern bool leafwatch_split_tuple(HeapTupleHeader tuple, int tuple_bytes, TupleDesc columns,
								  const SizedValue *defaults, SizedValue *values);

/* Shrinks the value if the column's compression would. */
extern void leafwatch_compress_value(SizedValue *value, Form_pg_attribute column);

#endif							/* LEAFWATCH_HEAP_VALUES_H */
