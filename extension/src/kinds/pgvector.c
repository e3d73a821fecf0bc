/*
 * pgvector.c
 *		Checks pgvector's pages, and reads its indexes' options.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "kinds/pgvector.h"

#define KNOWN_VERSION 1

void
leafwatch_refuse_layout(Relation index, const char *detail)
{
	ereport(ERROR,
			errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("index \"%s\" has a page layout that leafwatch does not know", RelationGetRelationName(index)),
			errdetail_internal("%s", detail),
			errhint("It reads version %d of pgvector's layouts. A newer leafwatch may read this one.", KNOWN_VERSION));
}

static bool
has_trailer(Page page, const VectorLayout *layout)
{
	return ((PageHeader) page)->pd_special == BLCKSZ - MAXALIGN(sizeof(VectorTrailer)) &&
		((VectorTrailer *) PageGetSpecialPointer(page))->page_id == layout->page_id;
}

const void *
leafwatch_vector_meta(Relation index, const ScannedPage *scanned, const VectorLayout *layout)
{
	const uint32 *words = (const uint32 *) PageGetContents(scanned->page);

	if (PageIsNew(scanned->page))
		leafwatch_report_damage(index, scanned->block, "Its metapage is empty.");
	if (words[0] != layout->magic)
		leafwatch_refuse_layout(index, psprintf("Its magic number is 0x%08X.", words[0]));
	if (words[1] != KNOWN_VERSION)
		leafwatch_refuse_layout(index, psprintf("Its version is %u.", words[1]));
	if (!has_trailer(scanned->page, layout) ||
		((PageHeader) scanned->page)->pd_lower != MAXALIGN(SizeOfPageHeaderData) + layout->meta_bytes)
		leafwatch_refuse_layout(index, "Its metapage has another length or page id.");
	return words;
}

bool
leafwatch_vector_page(Relation index, const ScannedPage *scanned, const VectorLayout *layout, PageFacts *facts)
{
	if (PageIsNew(scanned->page))
	{
		count_as_free(facts, sizeof(VectorTrailer));
		return false;
	}
	if (!has_trailer(scanned->page, layout))
		leafwatch_report_damage(index, scanned->block, "It is not a page of this kind of index.");
	measure_space(facts, scanned->page);
	return true;
}

int
leafwatch_vector_option(Relation index, const char *name, int default_value)
{
	HeapTuple	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(RelationGetRelid(index)));
	int			value = default_value;
	bool		is_null;
	Datum		stored;
	List	   *options;
	ListCell   *cell;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", RelationGetRelid(index));
	stored = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_reloptions, &is_null);
	options = is_null ? NIL : untransformRelOptions(stored);
	ReleaseSysCache(tuple);

	foreach(cell, options)
	{
		DefElem    *option = lfirst(cell);

		if (strcmp(option->defname, name) == 0 && !parse_int(defGetString(option), &value, 0, NULL))
			value = default_value;
	}
	return value;
}
