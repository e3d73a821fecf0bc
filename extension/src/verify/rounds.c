/*
 * rounds.c
 *		Decides how much of one side to read, and what a clean result is worth.
 *
 * Faults come in clusters, and at worst they fill the fullest pages.  A second
 * unit from a sampled page then tells nothing new, and a page that is half as
 * full is worth half a draw.  So a round is worth
 *
 *		units on the pages read * Min(rate, 1 / units on the fullest page)
 *
 * draws, or units * rate if it read every page.  However a share f of faulty
 * units is placed, that many draws miss it with a chance below exp(-f * draws).
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "sample.h"
#include "verify/check.h"

/* Only counted, to size the first round. */
#define PILOT_PAGES 200

#define MAX_ROUNDS 3
#define MAX_PAGES_PER_DRAW 16

/* A page that is known to be empty costs about this share of one that is read. */
#define UNREAD_PAGE_COST (1.0 / 50)

/* A round aims a little high, so that one is usually enough. */
#define OVERSHOOT 1.05

/* Where most entries are dead, we go on until this share of the draws had a visible row. */
#define LEAST_VISIBLE_SHARE (1.0 / 3)

/* Probes wait for the end of a stream, whose pins would hold up VACUUM meanwhile. */
#define PAGES_PER_STREAM 256
#define PROBE_MEMORY_BYTES (32 * 1024 * 1024)

typedef struct Round
{
	Check	   *check;
	Side	   *side;
	Sample		sample;
	double		rate;
	bool		skips_empty;
	int64		units;
} Round;

static void
count_page(Side *side, int units)
{
	side->units += units;
	side->fullest = Max(side->fullest, units);
}

/* Rounding at random gives every unit the same chance, however full its page is. */
Picker
leafwatch_begin_picking(Check *check, Side *side, int units)
{
	int			wanted = Min(side->rate * units + random_fraction(&check->random), units);

	count_page(side, units);
	side->checked += wanted;
	return (Picker) {&check->random, wanted, units};
}

static void
visit_page(void *argument, const ScannedPage *page)
{
	Round	   *round = argument;
	MemoryContext before = MemoryContextSwitchTo(round->check->page_memory);

	round->side->pages++;
	if (round->rate > 0)
		round->side->check_page(round->check, page);
	else
		count_page(round->side, round->side->count_units(round->check, page));
	MemoryContextSwitchTo(before);
	MemoryContextReset(round->check->page_memory);
}

static BlockNumber
next_to_read(Round *round, BlockSource *source)
{
	BlockNumber block;

	while (BlockNumberIsValid(block = source->next(source)) &&
		   round->skips_empty && round->side->is_known_empty(round->check, block))
	{
		CHECK_FOR_INTERRUPTS();
		round->side->pages++;
		round->side->unread_pages++;
	}
	return block;
}

static void
read_blocks(Round *round, BlockSource *source)
{
	BlockNumber blocks[PAGES_PER_STREAM];
	int			count;

	round->side->rate = round->rate;
	do
	{
		for (count = 0; count < PAGES_PER_STREAM && BlockNumberIsValid(blocks[count] = next_to_read(round, source));)
			count++;
		leafwatch_stream_pages(round->side->file, blocks, count, visit_page, round);
		if (count < PAGES_PER_STREAM || MemoryContextMemAllocated(round->check->probe_memory, false) > PROBE_MEMORY_BYTES)
			leafwatch_run_probes(round->check);
	} while (count == PAGES_PER_STREAM);
}

static bool
takes_everything(const Round *round)
{
	return round->sample.stretches == 0 && round->rate == 1;
}

/* To vouch for every unit it believes no map, so it does that only if it can afford to read every page. */
static Round
run_round(Check *check, Side *side, Sample sample, double rate, double page_budget)
{
	Round		round = {check, side, sample, rate};
	int64		units_before = side->units;

	side->exhaustive = takes_everything(&round) && sample.range_pages <= page_budget;
	round.skips_empty = !side->exhaustive && side->is_known_empty != NULL;
	read_blocks(&round, leafwatch_sample_blocks(&sample, random_fork(&check->random)));
	round.units = side->units - units_before;
	side->estimated_units = side->exhaustive ? round.units : (double) side->units / Max(side->pages, 1) * sample.range_pages;
	return round;
}

/* In pages read. */
static double
cost_of(const Side *side)
{
	return side->pages - (1 - UNREAD_PAGE_COST) * side->unread_pages;
}

static Round
run_round_for(Check *check, Side *side, double draws, double page_budget)
{
	double		range_pages = side->end - side->first;
	double		units_per_page = (side->units + 1.0) / (side->pages + 1);
	double		pages = ceil(draws * Max(side->fullest, 1) / units_per_page) + 1;
	double		affordable_pages = Min(page_budget * (side->pages + 1) / (cost_of(side) + 1), PG_INT32_MAX);
	Sample		sample;
	double		rate;

	/* Reading in order is cheaper than skipping every other page. */
	if (2 * pages > range_pages)
		pages = range_pages;
	sample = leafwatch_plan_sample(side->first, side->end, Max(Min(pages, affordable_pages), 1));
	rate = draws / Max(sample_size(&sample) * units_per_page, 1);
	return run_round(check, side, sample, rate > 0.5 ? 1 : rate, page_budget);
}

static double
draws_of(const Round *round)
{
	return round->units * (round->sample.stretches == 0 ? round->rate : Min(round->rate, 1.0 / Max(round->side->fullest, 1)));
}

static double
draws_lacking(const Check *check, const Side *side)
{
	double		visible_share = (side->visible + 1.0) / (side->checked + 1);

	return check->wanted_draws * Min(Max(LEAST_VISIBLE_SHARE / visible_share, 1), MAX_PAGES_PER_DRAW) - side->draws;
}

static void
sample_side(Check *check, Side *side)
{
	double		page_budget = (double) check->wanted_draws * MAX_PAGES_PER_DRAW;
	int64		faults_before = check->faults.total;
	Round		rounds[MAX_ROUNDS];

	run_round(check, side, leafwatch_plan_sample(side->first, side->end, PILOT_PAGES), 0, 0);
	page_budget += cost_of(side);
	for (int count = 0; count < MAX_ROUNDS && cost_of(side) < page_budget && draws_lacking(check, side) > 0; count++)
	{
		double		lacking = Max(draws_lacking(check, side), check->wanted_draws * (OVERSHOOT - 1));

		rounds[count] = run_round_for(check, side, lacking * OVERSHOOT, page_budget - cost_of(side));

		/* A fuller page makes the earlier rounds worth less too. */
		side->draws = 0;
		for (int at = 0; at <= count; at++)
			side->draws += draws_of(&rounds[at]);
		if (takes_everything(&rounds[count]) || check->faults.total > faults_before)
			break;
	}
}

void
leafwatch_check_side(Check *check, Side *side)
{
	if (side->listed != NULL)
		read_blocks(&(Round) {check, side,.rate = 1}, leafwatch_block_list(side->listed, side->listed_count));
	else if (check->wanted_draws > 0)
		sample_side(check, side);
	else
		side->draws = run_round(check, side, leafwatch_plan_sample(side->first, side->end, 0), 1, InvalidBlockNumber).units;
}
