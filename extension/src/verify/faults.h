/*
 * faults.h
 *		Counts what a check finds, and lists where the first of each kind are.
 */
#ifndef LEAFWATCH_VERIFY_FAULTS_H
#define LEAFWATCH_VERIFY_FAULTS_H

#include "storage/itemptr.h"

#include "row.h"

#define LISTED_FAULTS 100

typedef enum FaultKind
{
	FAULT_OUT_OF_ORDER,
	FAULT_BROKEN_LINK,
	FAULT_UNREACHABLE,
	FAULT_WRONG_ROW,
	FAULT_DANGLING,
	FAULT_MISSING,
	FAULT_DUPLICATE,
} FaultKind;

#define FAULT_KINDS (FAULT_DUPLICATE + 1)

/* Unlike an ItemPointer, it may hold whatever a damaged entry does. */
typedef struct Place
{
	BlockNumber block;
	OffsetNumber item;
} Place;

#define NOWHERE ((Place) {InvalidBlockNumber, InvalidOffsetNumber})

typedef struct Faults
{
	int64		total;
	int64		counts[FAULT_KINDS];
	Place		entries[FAULT_KINDS][LISTED_FAULTS];
	Place		rows[FAULT_KINDS][LISTED_FAULTS];
} Faults;

extern void leafwatch_add_fault(Faults *faults, FaultKind kind, Place entry, Place row);

/* Adds the columns from fault_count to faults. */
extern void leafwatch_add_fault_columns(Row *row, const Faults *faults);

static inline Place
place_of(ItemPointer row)
{
	return (Place) {ItemPointerGetBlockNumberNoCheck(row), ItemPointerGetOffsetNumberNoCheck(row)};
}

static inline ItemPointerData
pointer_to(Place place)
{
	ItemPointerData row;

	ItemPointerSet(&row, place.block, place.item);
	return row;
}

#endif							/* LEAFWATCH_VERIFY_FAULTS_H */
