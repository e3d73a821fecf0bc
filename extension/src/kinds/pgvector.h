/*
 * pgvector.h
 *		What the readers of pgvector's two access methods share.
 *
 * pgvector's pages are no public interface.  These readers know version 1 of
 * each layout, and refuse any other.
 */
#ifndef LEAFWATCH_PGVECTOR_H
#define LEAFWATCH_PGVECTOR_H

#include "kinds/kind.h"

/* The special space of every page. */
typedef struct VectorTrailer
{
	BlockNumber next_block;
	uint16		padding;
	uint16		page_id;
} VectorTrailer;

/* For items and their line pointers. */
#define VECTOR_PAGE_ROOM ((int) (BLCKSZ - SizeOfPageHeaderData - MAXALIGN(sizeof(VectorTrailer))))

typedef struct VectorLayout
{
	uint32		magic;
	uint16		page_id;
	Size		meta_bytes;
} VectorLayout;

/* Raises feature_not_supported, since another release's or a fork's pages are not damaged. */
extern void leafwatch_refuse_layout(Relation index, const char *detail);

/* The metapage's contents, which start with a magic number and a version.  Refuses a layout that differs. */
extern const void *leafwatch_vector_meta(Relation index, const ScannedPage *scanned, const VectorLayout *layout);

/* Checks any other page and measures its space.  False if it was never used. */
extern bool leafwatch_vector_page(Relation index, const ScannedPage *scanned, const VectorLayout *layout,
								  PageFacts *facts);

/* What a rebuild would go by.  After ALTER INDEX, the metapage still has the old value. */
extern int	leafwatch_vector_option(Relation index, const char *name, int default_value);

#endif							/* LEAFWATCH_PGVECTOR_H */
