/*
 * entries.c
 *		Totals the entries that a reader reports, and estimates what remains of them without dead rows.
 *
 * Each entry draws a rank: a random fraction over the bytes that it stands
 * for.  Those below a cut-off become probes, whose rows are checked.  The
 * cut-off falls whenever memory or the page budget runs out, so in the end an
 * entry's chance is in proportion to its bytes, or else certain.
 */
#include "postgres.h"

#include <math.h>

#include "port/pg_bitutils.h"
#include "utils/float.h"

#include "kinds/entries.h"

#define PROBES_PER_TABLE_PAGE 4
#define CHECKS_PER_TABLE_PAGE 24
#define FIRST_ROOM 256

typedef struct Probe
{
	Entry		entry;
	double		rank;
	double		page_weight;
	BlockNumber page_ordinal;
	uint32		alive;			/* a bit for each checked row */
} Probe;

struct EntrySample
{
	const IndexKind *kind;
	const ScanRequest *request;
	int			table_pages;
	Random		random;
	double		cut_off;

	PageScanner *scanner;
	Draw		draw;
	double		page_bytes;

	EntryTotals totals;
	Ratio		bytes;

	Probe	   *probes;			/* in the order of reading */
	int			probe_count;
	int			probe_room;
	RowCheck   *checks;			/* owned by probe * CHECKED_ROWS + bit */
	int			check_count;
	int			check_room;
};

EntrySample *
leafwatch_entries_begin(const IndexKind *kind, ScanRequest *request, int table_pages)
{
	EntrySample *sample = palloc0(sizeof(EntrySample));
	Random		random = request->random;

	sample->kind = kind;
	sample->request = request;
	sample->table_pages = table_pages;
	sample->random = random_fork(&random);
	sample->cut_off = table_pages > 0 ? get_float8_infinity() : 0;
	sample->probe_room = sample->check_room = FIRST_ROOM;
	sample->probes = palloc(FIRST_ROOM * sizeof(Probe));
	sample->checks = palloc(FIRST_ROOM * sizeof(RowCheck));
	return sample;
}

static int
checked_rows(const Entry *entry)
{
	return Min(entry->row_count, CHECKED_ROWS);
}

static void
add_probe(EntrySample *sample, const Entry *entry, const ItemPointerData *rows, double rank)
{
	int			first = 0;

	if (sample->probe_count == sample->probe_room)
		sample->probes = repalloc(sample->probes, (sample->probe_room *= 2) * sizeof(Probe));
	if (sample->check_count + CHECKED_ROWS > sample->check_room)
		sample->checks = repalloc(sample->checks, (sample->check_room *= 2) * sizeof(RowCheck));

	for (int bit = 0; bit < checked_rows(entry); bit++)
	{
		/* One pair at random in each equal part of a long entry. */
		if (bit % 2 == 0 && entry->row_count > CHECKED_ROWS)
		{
			int			start = (int64) bit * entry->row_count / CHECKED_ROWS;
			int			end = (int64) (bit + 2) * entry->row_count / CHECKED_ROWS;

			first = start + random_below(&sample->random, end - start - 1) - bit;
		}
		sample->checks[sample->check_count++] =
			row_check((ItemPointer) &rows[first + bit], sample->probe_count * CHECKED_ROWS + bit);
	}
	sample->probes[sample->probe_count++] = (Probe) {*entry, rank, sample->draw.weight, sample->draw.ordinal};
}

static void
add_to_group(GroupTotals *group, double weight, GroupTotals amounts)
{
	group->entries += weight * amounts.entries;
	group->rows += weight * amounts.rows;
	group->bytes += weight * amounts.bytes;
}

static GroupTotals
whole_entry(const Entry *entry)
{
	return (GroupTotals) {1, entry->row_count, entry->bytes};
}

void
leafwatch_add_entry(PageFacts *facts, Entry entry, const ItemPointerData *rows)
{
	EntrySample *sample = facts->entries;
	double		weight;
	double		fraction;

	if (sample == NULL || entry.row_count <= 0 || !(entry.bytes > 0))
		return;
	weight = sample->draw.weight;
	add_to_group(&sample->totals.all[entry.group], weight, whole_entry(&entry));
	sample->totals.rows += entry.is_recount ? 0 : weight * entry.row_count;
	sample->page_bytes += entry.bytes;

	fraction = 1 - random_fraction(&sample->random);
	if (fraction < sample->cut_off * weight * entry.bytes)
		add_probe(sample, &entry, rows, fraction / (weight * entry.bytes));
}

bool
leafwatch_read_linked(PageFacts *facts, BlockNumber block, ScannedPage *linked)
{
	EntrySample *sample = facts->entries;

	if (block >= sample->request->file_pages)
		return false;
	*linked = leafwatch_scan_block(sample->scanner, block);
	sample->totals.linked_pages++;
	return true;
}

/* Lowers the cut-off to a share of the highest rank.  What is kept stays in order. */
static void
thin_probes(EntrySample *sample, double share)
{
	int		   *moved_to = palloc(sample->probe_count * sizeof(int));
	int			probes_kept = 0;
	int			checks_kept = 0;

	sample->cut_off = 0;
	for (int at = 0; at < sample->probe_count; at++)
		sample->cut_off = Max(sample->cut_off, share * sample->probes[at].rank);

	for (int at = 0; at < sample->probe_count; at++)
	{
		moved_to[at] = sample->probes[at].rank < sample->cut_off ? probes_kept++ : -1;
		if (moved_to[at] >= 0)
			sample->probes[moved_to[at]] = sample->probes[at];
	}
	for (int at = 0; at < sample->check_count; at++)
	{
		RowCheck	check = sample->checks[at];
		int			probe = moved_to[check.owner / CHECKED_ROWS];

		if (probe < 0)
			continue;
		check.owner = probe * CHECKED_ROWS + check.owner % CHECKED_ROWS;
		sample->checks[checks_kept++] = check;
	}
	sample->probe_count = probes_kept;
	sample->check_count = checks_kept;
	pfree(moved_to);
}

void
leafwatch_start_page(EntrySample *sample, PageScanner *scanner, const Draw *draw)
{
	sample->scanner = scanner;
	sample->draw = *draw;
	sample->page_bytes = 0;
}

void
leafwatch_end_page(EntrySample *sample)
{
	int			table_pages = Max(sample->table_pages, CHECKED_ROWS);

	leafwatch_scan_release(sample->scanner);
	ratio_add(&sample->bytes, &sample->draw, sample->page_bytes, BLCKSZ);
	while (sample->probe_count > PROBES_PER_TABLE_PAGE * table_pages ||
		   sample->check_count > CHECKS_PER_TABLE_PAGE * table_pages)
		thin_probes(sample, 0.6);
}

static void
check_rows(EntrySample *sample, TableReader *reader)
{
	leafwatch_judge_by_map(reader, sample->checks, sample->check_count);
	while (leafwatch_pages_to_judge(sample->checks, sample->check_count) > sample->table_pages)
		thin_probes(sample, 0.8);
	leafwatch_judge_by_pages(reader, sample->checks, sample->check_count);

	for (const RowCheck *check = sample->checks; check < sample->checks + sample->check_count; check++)
	{
		if (check->verdict == ROW_LIVE)
			sample->probes[check->owner / CHECKED_ROWS].alive |= (uint32) 1 << check->owner % CHECKED_ROWS;
	}
}

static GroupTotals
survivor(const EntrySample *sample, const Probe *probe)
{
	const Entry *entry = &probe->entry;
	double		live_share = (double) pg_popcount32(probe->alive) / checked_rows(entry);

	if (live_share == 0)
		return (GroupTotals) {0};
	return (GroupTotals) {
		1, live_share * entry->row_count,
		live_share == 1 || sample->kind->surviving_bytes == NULL ?
		entry->bytes : sample->kind->surviving_bytes(entry, probe->alive, checked_rows(entry))
	};
}

/* Of being checked, once its page was read. */
static double
chance(const EntrySample *sample, const Probe *probe)
{
	return Min(1, sample->cut_off * probe->page_weight * probe->entry.bytes);
}

/* Each group's totals, scaled by what survives of its probes.  One without probes goes by all the others. */
static void
estimate_survivors(EntrySample *sample)
{
	EntryTotals *totals = &sample->totals;
	GroupTotals before[MAX_GROUPS + 1] = {0};
	GroupTotals after[MAX_GROUPS + 1] = {0};
	Ratio		dead_rows = {0};

	for (const Probe *probe = sample->probes; probe < sample->probes + sample->probe_count; probe++)
	{
		Draw		draw = {.weight = probe->page_weight / chance(sample, probe)};
		GroupTotals left = survivor(sample, probe);

		add_to_group(&before[probe->entry.group], draw.weight, whole_entry(&probe->entry));
		add_to_group(&before[MAX_GROUPS], draw.weight, whole_entry(&probe->entry));
		add_to_group(&after[probe->entry.group], draw.weight, left);
		add_to_group(&after[MAX_GROUPS], draw.weight, left);
		if (!probe->entry.is_recount)
			ratio_add(&dead_rows, &draw, probe->entry.row_count - left.rows, probe->entry.row_count);
	}
	for (int group = 0; group < MAX_GROUPS; group++)
	{
		int			like = before[group].entries > 0 ? group : MAX_GROUPS;

		totals->live[group].entries *= after[like].entries / before[like].entries;
		totals->live[group].rows *= after[like].rows / before[like].rows;
		totals->live[group].bytes *= after[like].bytes / before[like].bytes;
	}
	totals->dead_rows = totals->rows * (dead_rows.x_total > 0 ? leafwatch_ratio_value(&dead_rows) :
										1 - after[MAX_GROUPS].rows / before[MAX_GROUPS].rows);
}

/*
 * Differences within pairs of pages show the error of both samples, of pages
 * and of probes, but are discounted by the share of pages that was read.  That
 * share of the second is added back from the probes' own scatter.
 */
static double
probe_variance(const EntrySample *sample)
{
	const Sample *pages = &sample->request->sample;
	double		between_pages = 0;
	double		between_probes = 0;
	double		in_pair = 0;
	double		unseen_step = 0;

	for (int at = 0; at < sample->probe_count; at++)
	{
		const Probe *probe = &sample->probes[at];
		int			group = probe->entry.group;
		Draw		draw = leafwatch_draw(pages, probe->page_ordinal);
		double		odds = chance(sample, probe);
		double		expected = probe->entry.bytes * sample->totals.live[group].bytes / sample->totals.all[group].bytes;
		double		surprise = (survivor(sample, probe).bytes - expected) / odds;
		double		unchecked = 1 - odds * checked_rows(&probe->entry) / probe->entry.row_count;

		between_probes += unchecked * pow(draw.weight * surprise, 2);
		unseen_step = odds < 1 ? 1 / sample->cut_off : unseen_step;
		in_pair += draw.closes_pair ? surprise : -surprise;
		if (at == sample->probe_count - 1 || probe[1].page_ordinal / 2 != probe->page_ordinal / 2)
		{
			between_pages += draw.contrast_weight * in_pair * in_pair;
			in_pair = 0;
		}
	}
	return between_pages + (1 - sample_unread(pages)) * between_probes + 4 * unseen_step * unseen_step;
}

EntryTotals
leafwatch_judge_entries(EntrySample *sample, TableReader *reader)
{
	EntryTotals *totals = &sample->totals;
	double		live_share = 0;

	memcpy(totals->live, totals->all, sizeof(totals->all));
	totals->live_bytes_variance = sample->bytes.yy_variance;
	if (sample->probe_count > 0)
		check_rows(sample, reader);
	totals->judged = sample->probe_count > 0 || (sample->table_pages > 0 && sample->bytes.y_total == 0);
	if (sample->probe_count == 0)
		return *totals;

	estimate_survivors(sample);
	for (int group = 0; group < MAX_GROUPS; group++)
		live_share += totals->live[group].bytes / sample->bytes.y_total;
	totals->live_bytes_variance = live_share * live_share * sample->bytes.yy_variance + probe_variance(sample);
	return *totals;
}
