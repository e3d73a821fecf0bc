/*
 * hnsw.c
 *		Reads pgvector's HNSW pages, and predicts the size of a new graph.
 *
 * A node is two items: an element, which holds the vector and up to ten rows
 * that have it, and the list of its neighbors.  VACUUM only marks a node as
 * deleted, for a later insert to overwrite.
 */
#include "postgres.h"

#include <math.h>

#include "kinds/pgvector.h"

#define DEFAULT_M 16
#define ROWS_PER_ELEMENT 10
#define REPLAYED_NODES 4000

/* Sparse vectors differ in size.  Each group of elements spans half a doubling, from this size up. */
#define SMALLEST_GROUP_BYTES 64

enum
{
	GRAPH_PAGES, UNUSED_PAGES, ELEMENTS, DELETED_ELEMENTS
};

enum
{
	ELEMENT_ITEM = 1, NEIGHBORS_ITEM = 2
};

typedef struct Meta
{
	uint32		magic;
	uint32		version;
	uint32		dimensions;
	uint16		m;
	uint16		unread[7];
} Meta;

/* The vector follows. */
typedef struct Element
{
	uint8		item_type;
	uint8		level;
	uint8		is_deleted;
	uint8		generation;
	ItemPointerData rows[ROWS_PER_ELEMENT];
	ItemPointerData neighbors;
	uint16		padding;
} Element;

/* The addresses of the neighbors follow. */
typedef struct Neighbors
{
	uint8		item_type;
	uint8		generation;
	uint16		count;
} Neighbors;

static const VectorLayout layout = {0xA953A953, 0xFF90, sizeof(Meta)};

static void
read_metapage(Relation index, const ScannedPage *scanned, int64 *counts)
{
	leafwatch_vector_meta(index, scanned, &layout);
}

/* Its being there makes the core check the metapage for every range. */
static void *
begin(Relation index, Relation table, const ScannedPage *first)
{
	int		   *m = palloc(sizeof(int));

	*m = leafwatch_vector_option(index, "m", DEFAULT_M);
	return m;
}

/* True if it is deleted, or VACUUM has taken its last row and is about to mark it. */
static bool
read_element(const Element *element, int bytes, PageFacts *facts)
{
	Entry		entry = {.bytes = bytes};

	while (entry.row_count < ROWS_PER_ELEMENT && ItemPointerIsValid(&element->rows[entry.row_count]))
		entry.row_count++;
	if (element->is_deleted || entry.row_count == 0)
		return true;

	entry.group = Min(MAX_GROUPS - 1, (int) (2 * log2((double) bytes / SMALLEST_GROUP_BYTES)));
	leafwatch_add_entry(facts, entry, element->rows);
	return false;
}

static void
read_page(Relation index, const ScannedPage *scanned, PageFacts *facts)
{
	bool		is_deleted = false;

	if (!leafwatch_vector_page(index, scanned, &layout, facts))
	{
		facts->counts[UNUSED_PAGES] = 1;
		return;
	}

	facts->counts[GRAPH_PAGES] = 1;
	for (int offset = FirstOffsetNumber; offset <= PageGetMaxOffsetNumber(scanned->page); offset++)
	{
		const Neighbors *item = leafwatch_item_at(index, scanned, offset, sizeof(Neighbors));
		int			bytes = ItemIdGetLength(PageGetItemId(scanned->page, offset));

		if (item->item_type == ELEMENT_ITEM && bytes > sizeof(Element))
		{
			is_deleted = read_element((const Element *) item, bytes, facts);
			facts->counts[is_deleted ? DELETED_ELEMENTS : ELEMENTS]++;
		}
		else if (item->item_type != NEIGHBORS_ITEM || bytes < sizeof(Neighbors) + item->count * sizeof(ItemPointerData))
			leafwatch_report_damage(index, scanned->block, "An item is neither an element nor a list of neighbors.");

		/* A list follows its element, and is free to be overwritten with it. */
		if (is_deleted)
			facts->free_bytes = Min(facts->capacity_bytes, facts->free_bytes + bytes + sizeof(ItemIdData));
	}
}

/* Evenly spread over 0 to 1.  Two irrational steps give two unrelated sequences. */
static double
spread(int at, double step)
{
	return fmod((at + 1) * step, 1);
}

/* The mean size in the group that this many elements into the totals falls in. */
static int
element_bytes(const IndexTotals *totals, double position)
{
	for (const GroupTotals *group = totals->groups; group < totals->groups + MAX_GROUPS; group++)
	{
		position -= group->entries;
		if (position < 0)
			return MAXALIGN((int) rint(Min(BLCKSZ, group->bytes / group->entries)));
	}
	return sizeof(Element);
}

typedef struct Packing
{
	int			pages;
	int			free_bytes;
} Packing;

static void
pack(Packing *packing, int bytes)
{
	if (bytes > packing->free_bytes)
		*packing = (Packing) {packing->pages + 1, VECTOR_PAGE_ROOM};
	packing->free_bytes -= bytes;
}

/* A node has 2m neighbors in the bottom layer, and m in each higher one, which it reaches with a chance of 1/m. */
static Prediction
predict(Relation index, void *state, const IndexTotals *totals)
{
	int			m = Max(2, Min(*(int *) state, BLCKSZ));
	double		elements = 0;
	double		pages;
	Packing		packing = {0};

	for (int group = 0; group < MAX_GROUPS; group++)
		elements += totals->groups[group].entries;
	for (int at = 0; at < REPLAYED_NODES; at++)
	{
		int			level = (int) (-log(spread(at, sqrt(3))) / log(m));
		int			element = element_bytes(totals, elements * spread(at, sqrt(2))) + sizeof(ItemIdData);
		int			neighbors = MAXALIGN(sizeof(Neighbors) + (level + 2) * m * sizeof(ItemPointerData)) + sizeof(ItemIdData);
		bool		share_page = element + neighbors <= VECTOR_PAGE_ROOM;

		pack(&packing, share_page ? element + neighbors : element);
		pack(&packing, share_page ? 0 : neighbors);
	}
	pages = elements * packing.pages / REPLAYED_NODES;
	return (Prediction) {1 + Max(1, pages), 1 + 0.02 * pages};
}

const IndexKind leafwatch_hnsw_kind = {
	.name = "hnsw",
	.extension = "vector",
	.count_names = {"graph_pages", "unused_pages", "elements", "deleted_elements"},
	.read_metapage = read_metapage,
	.read_page = read_page,
	.begin = begin,
	.predict = predict,
};
