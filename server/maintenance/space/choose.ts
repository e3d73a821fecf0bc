import type { SpaceAction } from "./model.ts";

// Chooses among the ways to reclaim space, and orders them. This is arithmetic alone.

/** What a candidate does to one index, or to a table with its TOAST table. */
export interface Part {
  /** Equal in all candidates that touch the same files. */
  relation: string;
  /** Negative if the relation would grow. */
  reclaimableBytes: number;
  marginBytes: number;
  copyBytes: number;
  sortBytes: number;
  walBytes: number;
}

export interface Candidate {
  action: SpaceAction;
  parts: Part[];
  /** It reaches a finding's thresholds, so a plan without a goal takes it. */
  isAdvised: boolean;
  /** Drops without which it cannot run. */
  needs: Candidate[];
  /** Why no plan takes it. */
  obstacle: string | null;
  /** How to do it without blocking, where a script cannot. */
  otherWay?: string | null;
  /** Of drops, the lower goes first. */
  turn: number;
}

/** A candidate with the parts that are left to it. */
export interface Share {
  candidate: Candidate;
  parts: Part[];
}

export function sumOf(parts: readonly Part[], figure: Exclude<keyof Part, "relation">): number {
  return parts.reduce((sum, part) => sum + part[figure], 0);
}

/** A dropped index is not rebuilt, and a rewrite does all that a rebuild or a VACUUM would. */
const PRECEDENCE = { drop: 0, rewrite: 1, rebuild: 2, vacuum: 2 };

const precedenceOf = ({ action }: Candidate): number => PRECEDENCE[action.kind];

/** Gives each relation to one candidate. A candidate that is left with none is not needed. */
function divide(candidates: readonly Candidate[]): Share[] {
  const taken = new Set<string>();
  return [...new Set(candidates)]
    .sort((a, b) => precedenceOf(a) - precedenceOf(b))
    .flatMap((candidate) => {
      const parts = candidate.parts.filter(({ relation }) => !taken.has(relation));
      for (const { relation } of parts) taken.add(relation);
      return parts.length > 0 ? { candidate, parts } : [];
    });
}

export function totalOf(candidates: readonly Candidate[]): number {
  return divide(candidates).reduce((sum, { parts }) => sum + sumOf(parts, "reclaimableBytes"), 0);
}

/** Tells how much more is reclaimed if one candidate is added to these. */
export function additionTo(candidates: readonly Candidate[]): (added: Candidate) => number {
  const owners = new Map(
    divide(candidates).flatMap(({ candidate, parts }) =>
      parts.map((part) => [part.relation, { candidate, part }] as const),
    ),
  );
  return (added) =>
    added.parts.reduce((sum, { relation, reclaimableBytes }) => {
      const owner = owners.get(relation);
      if (owner && precedenceOf(owner.candidate) <= precedenceOf(added)) return sum;
      return sum + reclaimableBytes - (owner?.part.reclaimableBytes ?? 0);
    }, 0);
}

/** From the gentlest to the harshest. No two candidates of a tier touch the same relation, so their bytes add up. */
function toTiers(candidates: readonly Candidate[]): Candidate[][] {
  const tierOf = ({ action: { kind, blocksWrites } }: Candidate): number =>
    2 * Number(blocksWrites) + Number(kind === "rewrite");
  return [0, 1, 2, 3].map((tier) => candidates.filter((candidate) => tierOf(candidate) === tier));
}

/** Any step is something to review and to wait for, so one large step beats many tiny ones. */
const STEP_COST_BYTES = 8 * 2 ** 20;

/** The bytes that it writes. A drop that comes with a caution may have to be undone, which builds the index again. */
function costOf({ action, parts }: Candidate): number {
  const mayBeUndone = action.kind === "drop" && action.cautions.length > 0;
  return STEP_COST_BYTES + sumOf(parts, mayBeUndone ? "reclaimableBytes" : "copyBytes");
}

interface Offer {
  candidate: Candidate;
  bytes: number;
  cost: number;
}

/**
 * Cheap offers that reach the bytes, of which none can be spared. If they cannot be reached, all. It takes offers in
 * order of bytes for their cost. One that would reach the goal is only noted, since smaller ones may do so for less.
 */
function cover(offers: Offer[], wantedBytes: number): Offer[] {
  if (wantedBytes <= 0) return [];
  const taken: Offer[] = [];
  let [bytes, cost] = [0, 0];
  let best: { count: number; last: Offer; bytes: number; cost: number } | undefined;
  for (const offer of offers.toSorted((a, b) => b.bytes / b.cost - a.bytes / a.cost)) {
    const next = { count: taken.length, last: offer, bytes: bytes + offer.bytes, cost: cost + offer.cost };
    if (next.bytes < wantedBytes) {
      taken.push(offer);
      ({ bytes, cost } = next);
    } else if (!best || next.cost < best.cost) best = next;
  }
  if (!best) return taken;
  let spareBytes = best.bytes - wantedBytes;
  return [...taken.slice(0, best.count), best.last].reverse().filter((offer) => {
    const isSpare = offer.bytes <= spareBytes;
    if (isSpare) spareBytes -= offer.bytes;
    return !isSpare;
  });
}

/** Harsh steps are taken only for what all the gentler ones together cannot reach. Infinity takes all that help. */
export function choose(candidates: readonly Candidate[], goalBytes: number): Candidate[] {
  let gentler: Candidate[] = [];
  const tiers = toTiers(candidates).map((tier) => {
    const [below, adds] = [gentler, additionTo(gentler)];
    const useful = tier.filter((candidate) => adds(candidate) > 0);
    gentler = [...below, ...useful];
    return { useful, below };
  });
  let chosen: Candidate[] = [];
  for (const { useful, below } of tiers.reverse()) {
    const given = [...chosen, ...below];
    const adds = additionTo(given);
    const offers = useful.map((candidate) => ({
      candidate,
      bytes: adds(candidate),
      cost: costOf(candidate),
    }));
    const taken = cover(
      offers.filter(({ bytes }) => bytes > 0),
      goalBytes - totalOf(given),
    );
    chosen = [...chosen, ...taken.flatMap(({ candidate }) => [...candidate.needs, candidate])];
  }
  return chosen;
}

/** Drops and VACUUMs need no room. Every step frees some, so taking the smallest copy first gives the lowest peak. */
export function inOrder(chosen: readonly Candidate[]): Share[] {
  const keyed = divide(chosen).map((share) => ({
    share,
    turn: share.candidate.action.kind === "drop" ? share.candidate.turn : Number.MAX_SAFE_INTEGER,
    copyBytes: sumOf(share.parts, "copyBytes"),
  }));
  return keyed.sort((a, b) => a.turn - b.turn || a.copyBytes - b.copyBytes).map(({ share }) => share);
}
