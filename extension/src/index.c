/*
 * index.c
 *		What the readers of every access method share.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/rel.h"

#include "index.h"

void
leafwatch_refuse_unreachable(Relation rel)
{
	bool		is_index = rel->rd_rel->relkind == RELKIND_INDEX;

	/* Its newest pages are in the other session's private buffers. */
	if (RELATION_IS_OTHER_TEMP(rel))
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access temporary %s of other sessions", is_index ? "indexes" : "tables"));

	if (!RelationIsPermanent(rel) && RecoveryInProgress())
		ereport(ERROR,
				errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access unlogged %s \"%s\" during recovery",
					   is_index ? "index" : "table", RelationGetRelationName(rel)),
				errhint("Scan it on the primary."));
}

/* The order decides the SQLSTATE when several apply, and is pgstattuple's. */
static void
refuse_unreadable(Relation rel, Oid access_method)
{
	const char *name = RelationGetRelationName(rel);

	if (rel->rd_rel->relkind != RELKIND_INDEX ||
		(OidIsValid(access_method) && rel->rd_rel->relam != access_method))
		ereport(ERROR,
				errcode(ERRCODE_WRONG_OBJECT_TYPE),
				OidIsValid(access_method) ?
				errmsg("relation \"%s\" is not a %s index", name, get_am_name(access_method)) :
				errmsg("relation \"%s\" is not an index with pages", name),
				rel->rd_rel->relkind == RELKIND_PARTITIONED_INDEX ?
				errhint("A partitioned index has no pages. Scan the index of each partition.") : 0);

	leafwatch_refuse_unreachable(rel);

	if (!rel->rd_index->indisvalid)
		ereport(ERROR,
				errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("index \"%s\" is not valid", name));
}

/*
 * The lock keeps out DROP, REINDEX and TRUNCATE, which are all that can take
 * blocks away from an index.  The table is not locked, and with a single lock
 * there is no order to get wrong.
 */
Relation
leafwatch_open_index(Oid index_oid, Oid access_method)
{
	Relation	rel = relation_open(index_oid, AccessShareLock);

	refuse_unreadable(rel, access_method);
	return rel;
}

/*
 * Never waits for one lock while it holds the other.  The usual order, table
 * first, would deadlock with a transaction that runs REINDEX and then alters
 * the table, and the server might choose that transaction to fail.
 */
static void
lock_both(Oid table_oid, Oid index_oid)
{
	for (;;)
	{
		LockRelationOid(table_oid, AccessShareLock);
		if (ConditionalLockRelationOid(index_oid, AccessShareLock))
			return;
		UnlockRelationOid(table_oid, AccessShareLock);

		LockRelationOid(index_oid, AccessShareLock);
		UnlockRelationOid(index_oid, AccessShareLock);
		CHECK_FOR_INTERRUPTS();
	}
}

/* While we wait the index may be dropped and its OID reused, so the pairing is checked again. */
Relation
leafwatch_open_index_and_table(Oid index_oid, Oid access_method, Relation *table)
{
	Oid			table_oid = IndexGetRelation(index_oid, true);
	Relation	index;

	if (OidIsValid(table_oid))
		lock_both(table_oid, index_oid);
	index = leafwatch_open_index(index_oid, access_method);
	if (index->rd_index->indrelid != table_oid)
		ereport(ERROR,
				errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("index %u was dropped while the scan waited for its table", index_oid));
	*table = relation_open(table_oid, NoLock);

	/* Opening the index locked it a second time. */
	UnlockRelationOid(index_oid, AccessShareLock);
	return index;
}

/* Unlocks at once, so that a query over many indexes does not hoard locks. */
void
leafwatch_close(Relation rel)
{
	relation_close(rel, AccessShareLock);
}

void
leafwatch_report_damage(Relation index, BlockNumber block, const char *detail)
{
	ereport(ERROR,
			errcode(ERRCODE_INDEX_CORRUPTED),
			errmsg("index \"%s\" has a damaged page at block %u",
				   RelationGetRelationName(index), block),
			errdetail_internal("%s", detail),
			errhint("Rebuild it with REINDEX."));
}

void
leafwatch_check_special(Relation index, const ScannedPage *scanned, Size special_bytes)
{
	if (unlikely(((PageHeader) scanned->page)->pd_special != BLCKSZ - MAXALIGN(special_bytes) ||
				 PageGetPageSize(scanned->page) != BLCKSZ))
		leafwatch_report_damage(index, scanned->block, "Its special space has the wrong size.");
}
