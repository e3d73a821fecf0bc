/*
 * versions.c
 *		Finds the version of a row that a snapshot sees, on a copy of its page.
 *
 * The server's own routines would set hint bits and prune.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "access/xact.h"
#include "utils/snapmgr.h"

#include "table.h"
#include "verify/guard.h"
#include "verify/rows.h"

int
leafwatch_count_slots(Relation table, const ScannedPage *page)
{
	if (PageIsNew(page->page))
		return 0;
	if (((PageHeader) page->page)->pd_special != BLCKSZ || PageGetMaxOffsetNumber(page->page) > MaxHeapTuplesPerPage)
		leafwatch_report_table_damage(table, page->block, "Its header is not that of a table's page.");
	return PageGetMaxOffsetNumber(page->page);
}

/* NULL past the last one. */
static ItemId
pointer_at(Relation table, const ScannedPage *page, OffsetNumber slot)
{
	return slot >= FirstOffsetNumber && slot <= leafwatch_count_slots(table, page) ? PageGetItemId(page->page, slot) : NULL;
}

bool
leafwatch_starts_chain(Relation table, const ScannedPage *page, OffsetNumber slot)
{
	ItemId		pointer = pointer_at(table, page, slot);

	return pointer != NULL && ItemIdIsUsed(pointer) &&
		!(ItemIdIsNormal(pointer) && HeapTupleHeaderIsHeapOnly(leafwatch_tuple_at(table, page, pointer)));
}

static bool
committed_before(Snapshot snapshot, TransactionId xid, bool hinted)
{
	return TransactionIdIsValid(xid) && !XidInMVCCSnapshot(xid, snapshot) && (hinted || TransactionIdDidCommit(xid));
}

static bool
sees_insert(Snapshot snapshot, HeapTupleHeader version)
{
	TransactionId xid = HeapTupleHeaderGetRawXmin(version);

	if (HeapTupleHeaderXminFrozen(version))
		return true;
	if (HeapTupleHeaderXminInvalid(version))
		return false;
	if (TransactionIdIsCurrentTransactionId(xid))
		return HeapTupleHeaderGetCmin(version) < snapshot->curcid;
	return committed_before(snapshot, xid, HeapTupleHeaderXminCommitted(version));
}

static bool
sees_delete(Snapshot snapshot, HeapTupleHeader version)
{
	TransactionId xid;

	if ((version->t_infomask & HEAP_XMAX_INVALID) || HEAP_XMAX_IS_LOCKED_ONLY(version->t_infomask))
		return false;
	xid = HeapTupleHeaderGetUpdateXid(version);
	if (TransactionIdIsCurrentTransactionId(xid))
		return HeapTupleHeaderGetCmax(version) < snapshot->curcid;
	return committed_before(snapshot, xid, (version->t_infomask & HEAP_XMAX_COMMITTED) != 0);
}

static OffsetNumber
follow_chain(Relation table, const ScannedPage *page, OffsetNumber slot, Snapshot snapshot)
{
	TransactionId updater = InvalidTransactionId;

	for (int steps = 0; steps <= MaxHeapTuplesPerPage; steps++)
	{
		ItemId		pointer = pointer_at(table, page, slot);
		HeapTupleHeader version;

		if (pointer == NULL || !ItemIdIsNormal(pointer))
			return InvalidOffsetNumber;
		version = leafwatch_tuple_at(table, page, pointer);

		/* The slot of an aborted update can have gone to another row. */
		if (TransactionIdIsValid(updater) && updater != HeapTupleHeaderGetXmin(version))
			return InvalidOffsetNumber;
		if (sees_insert(snapshot, version) && !sees_delete(snapshot, version))
			return slot;
		if (!HeapTupleHeaderIsHotUpdated(version))
			return InvalidOffsetNumber;
		updater = HeapTupleHeaderGetUpdateXid(version);
		slot = ItemPointerGetOffsetNumberNoCheck(&version->t_ctid);
	}
	leafwatch_report_table_damage(table, page->block, "A chain of row versions runs in a circle.");
	return InvalidOffsetNumber;
}

OffsetNumber
leafwatch_visible_version(Relation table, const ScannedPage *page, OffsetNumber slot, Snapshot snapshot)
{
	if (!leafwatch_starts_chain(table, page, slot))
		return InvalidOffsetNumber;
	if (ItemIdIsRedirected(PageGetItemId(page->page, slot)))
		slot = ItemIdGetRedirect(PageGetItemId(page->page, slot));

	leafwatch_begin_blame(table, page->block);
	slot = follow_chain(table, page, slot, snapshot);
	leafwatch_end_blame();
	return slot;
}
