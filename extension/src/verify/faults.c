/*
 * faults.c
 *		Counts what a check finds, and lists where the first of each kind are.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "verify/faults.h"

/* Each is also the name of the column that counts it. */
static const char *const kind_names[FAULT_KINDS] = {
	[FAULT_OUT_OF_ORDER] = "out_of_order",
	[FAULT_BROKEN_LINK] = "broken_link",
	[FAULT_UNREACHABLE] = "unreachable",
	[FAULT_WRONG_ROW] = "wrong_row",
	[FAULT_DANGLING] = "dangling",
	[FAULT_MISSING] = "missing",
	[FAULT_DUPLICATE] = "duplicate",
};

void
leafwatch_add_fault(Faults *faults, FaultKind kind, Place entry, Place row)
{
	int64		at = faults->counts[kind]++;

	faults->total++;
	if (at < LISTED_FAULTS)
	{
		faults->entries[kind][at] = entry;
		faults->rows[kind][at] = row;
	}
}

static void
append_place(StringInfo json, const char *file, Place place)
{
	if (BlockNumberIsValid(place.block))
		appendStringInfo(json, ", \"%s_block\": %u, \"%s_item\": %u", file, place.block, file, place.item);
}

void
leafwatch_add_fault_columns(Row *row, const Faults *faults)
{
	StringInfo	json = makeStringInfo();

	leafwatch_row_add_count(row, "fault_count", faults->total);
	for (int kind = 0; kind < FAULT_KINDS; kind++)
	{
		leafwatch_row_add_count(row, kind_names[kind], faults->counts[kind]);
		for (int at = 0; at < Min(faults->counts[kind], LISTED_FAULTS); at++)
		{
			appendStringInfo(json, "%s{\"kind\": \"%s\"", json->len > 0 ? ", " : "", kind_names[kind]);
			append_place(json, "index", faults->entries[kind][at]);
			append_place(json, "table", faults->rows[kind][at]);
			appendStringInfoChar(json, '}');
		}
	}
	leafwatch_row_add(row, "faults", DirectFunctionCall1(jsonb_in, CStringGetDatum(psprintf("[%s]", json->data))), true);
}
