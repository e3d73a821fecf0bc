export interface RoundOptions {
  rounds: number;
  signal?: AbortSignal;
  onRound?: (roundsDone: number) => void;
}

/** Rotates the order, so that each contender runs in every position. Every other cycle is reversed, to vary its predecessor. */
function orderOf<Name>(names: readonly Name[], round: number): Name[] {
  const shift = round % names.length;
  const rotated = [...names.slice(shift), ...names.slice(0, shift)];
  return Math.floor(round / names.length) % 2 === 0 ? rotated : rotated.reverse();
}

/**
 * Runs every contender once a round. The results of one round are neighbours in time, and share a
 * position in the lists. A first round, which pays for loading libraries and catalogs, is left out.
 */
export async function runInterleaved<Name extends string, Result>(
  contenders: Record<Name, () => Promise<Result>>,
  { rounds, signal, onRound }: RoundOptions,
): Promise<Record<Name, Result[]>> {
  const names = Object.keys(contenders) as Name[];
  const results = {} as Record<Name, Result[]>;
  for (const name of names) results[name] = [];
  for (let round = 0; round <= rounds; round += 1) {
    for (const name of round === 0 ? names : orderOf(names, round - 1)) {
      signal?.throwIfAborted();
      const result = await contenders[name]();
      if (round > 0) results[name].push(result);
    }
    onRound?.(round);
  }
  return results;
}
