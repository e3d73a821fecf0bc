/*
 * index.h
 *		What the readers of every access method share.
 */
#ifndef LEAFWATCH_INDEX_H
#define LEAFWATCH_INDEX_H

#include "utils/relcache.h"

#include "scanner.h"

/* Opens and locks an index of the given access method (or any), or refuses as pgstattuple does. */
extern Relation leafwatch_open_index(Oid index_oid, Oid access_method);
extern Relation leafwatch_open_index_and_table(Oid index_oid, Oid access_method, Relation *table);
extern void leafwatch_close(Relation rel);

/* Refuses an index or a table whose pages this session cannot see. */
extern void leafwatch_refuse_unreachable(Relation rel);

/* Raises an error that names the block. */
extern void leafwatch_report_damage(Relation index, BlockNumber block, const char *detail);

/* Raises that error unless the page's special space has the given size. */
extern void leafwatch_check_special(Relation index, const ScannedPage *scanned, Size special_bytes);

#endif							/* LEAFWATCH_INDEX_H */
