/*
 * replay.h
 *		Predicts a rebuild by replaying the way that a build fills pages.
 *
 * Leaves arrive in file order, not key order.  That changes which tuples
 * would share a page, but hardly how many pages they need, with one
 * exception: large and small tuples pack badly together.  So leaves that are
 * unlike, and are not neighbours by key, fill pages in separate lanes.
 */
#ifndef LEAFWATCH_BTREE_REPLAY_H
#define LEAFWATCH_BTREE_REPLAY_H

#include "btree/leaf.h"

/* One level of the tree being built.  Bytes include line pointers. */
typedef struct Level
{
	int			reserve_bytes;	/* that the fill factor keeps free */
	int			slack_bytes;	/* that must remain beside any tuple */
	int			used_bytes;		/* on the open page */
	int			tuple_count;
	int			last_bytes;
	int			last_posting_bytes;
	int64		closed_pages;
	int64		closed_bytes;
	int64		closed_tuples;
} Level;

/* A run of leaf pages being filled. */
typedef struct Lane
{
	Level		leaves;
	int			last_pivot_bytes;	/* for the last tuple of the previous leaf */

	/* The unfinished posting list of a group that goes on past its leaf. */
	int			carried_entries;
	int			carried_key_bytes;
} Lane;

#define REPLAY_LANES 4

typedef struct Replay
{
	Relation	index;
	bool		deduplicates;
	Lane		lanes[REPLAY_LANES];
	Lane	   *lane;			/* of the current leaf */
	BlockNumber right_sibling;	/* of the previous leaf */
	Level		parents;
	int64		pivot_bytes;
	int64		pivot_count;
} Replay;

extern void leafwatch_replay_begin(Replay *replay, Relation index);

/* Returns the leaf's bytes after a rebuild, were all of its rows alive. */
extern int	leafwatch_replay_leaf(Replay *replay, const Leaf *leaf);
extern void leafwatch_replay_end(Replay *replay);

/* The bytes that a build needs for so many entries of one key. */
extern int	leafwatch_merged_bytes(int key_bytes, int entries);

static inline int
replay_group_bytes(const Replay *replay, int key_bytes, int entries)
{
	if (entries == 1 || !replay->deduplicates)
		return entries * (key_bytes + sizeof(ItemIdData));
	return leafwatch_merged_bytes(key_bytes, entries);
}

/* Fills leaves with groups that are on no page. */
typedef struct Packer
{
	Level		leaves;
	int			carried_entries;
} Packer;

extern Packer leafwatch_packer(const Replay *replay);

/* A group that continues on another leaf hands its unfinished posting list to one that starts a leaf. */
extern void leafwatch_pack_group(Packer *packer, int key_bytes, int entries, bool starts_leaf, bool continues);
extern double leafwatch_packed_pages(const Packer *packer);

/* The leaves that the packer's bytes would need, if they filled pages as well as the replay's did. */
extern double leafwatch_replayed_pages(const Replay *replay, const Packer *packer);

/* The children of one internal page, on average. */
extern double leafwatch_fan_out(const Replay *replay);

/* The pages, of all levels, for so many bytes of leaf tuples: as a fraction that can be added up. */
extern double leafwatch_pages_for(const Replay *replay, double tuple_bytes);

/* The same for a whole index: each level in whole pages, and the metapage. */
extern double leafwatch_whole_pages_for(const Replay *replay, double tuple_bytes);

#endif							/* LEAFWATCH_BTREE_REPLAY_H */
