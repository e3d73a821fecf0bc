/*
 * compat.h
 *		Every difference between the PostgreSQL versions that we build on.
 */
#ifndef LEAFWATCH_COMPAT_H
#define LEAFWATCH_COMPAT_H

#if PG_VERSION_NUM < 140000
#error "leafwatch needs PostgreSQL 14 or later"
#endif

#include "storage/bufmgr.h"
#include "storage/bufpage.h"

#if PG_VERSION_NUM >= 170000

#include "storage/read_stream.h"
#define HAVE_READ_STREAMS true

#else

/* Stand-ins that let the scanner compile; it never calls them here. */
#define HAVE_READ_STREAMS false
#define READ_STREAM_FULL 0
#define READ_STREAM_MAINTENANCE 0

typedef struct ReadStream ReadStream;

static inline ReadStream *
read_stream_begin_relation(int flags, BufferAccessStrategy strategy,
						   Relation rel, ForkNumber fork,
						   BlockNumber (*callback) (ReadStream *, void *, void *),
						   void *callback_state, size_t per_buffer_bytes)
{
	elog(ERROR, "read streams need PostgreSQL 17");
}

static inline Buffer
read_stream_next_buffer(ReadStream *stream, void **per_buffer_data)
{
	elog(ERROR, "read streams need PostgreSQL 17");
}

static inline void
read_stream_reset(ReadStream *stream)
{
	elog(ERROR, "read streams need PostgreSQL 17");
}

static inline void
read_stream_end(ReadStream *stream)
{
	elog(ERROR, "read streams need PostgreSQL 17");
}

#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#define RELATION_FILE_NODE(rel) ((rel)->rd_locator.relNumber)
#else
#define RELATION_FILE_NODE(rel) ((rel)->rd_node.relNode)
#endif

#if PG_VERSION_NUM >= 150000
#include "access/xlogrecovery.h"
#define INDEX_NULLS_NOT_DISTINCT(index) ((index)->rd_index->indnullsnotdistinct)
#else
#define INDEX_NULLS_NOT_DISTINCT(index) false
#endif

#define HAVE_PARALLEL_GIN_BUILD (PG_VERSION_NUM >= 180000)

/* A sorted GiST build packed its pages at first.  From 15 the operator class splits a few pages' worth at a time. */
#define SORTED_GIST_BUILD_PACKS (PG_VERSION_NUM < 150000)

/* In some minor releases, such as 15.20, VACUUM does not flag the GiST leaves that it takes entries from. */
#include "access/gist.h"
#ifdef GistTuplesDeleted
#define VACUUM_FLAGS_GIST_LEAVES true
#else
#define VACUUM_FLAGS_GIST_LEAVES false
#endif

#if PG_VERSION_NUM < 180000
#define READ_STREAM_USE_BATCHING 0
#endif

/*
 * Free bytes on a leaf, as this version's pgstatindex counts them.  Before 18
 * it set aside one line pointer.  The change was not back-patched.
 */
static inline Size
pgstatindex_free_bytes(Page page)
{
#if PG_VERSION_NUM >= 180000
	return PageGetExactFreeSpace(page);
#else
	return PageGetFreeSpace(page);
#endif
}

#endif							/* LEAFWATCH_COMPAT_H */
