import { createHash } from 'node:crypto';

/** Each actor has dice of its own, so a seed fixes every actor's choices however they interleave. */
export function dice(seed: number, actor: string) {
  let throws = 0;
  const fraction = () =>
    createHash('sha256').update(`${seed} ${actor} ${throws++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    chance: (probability: number) => fraction() < probability,
    between: (least: number, most: number) => Math.round(least + fraction() * (most - least)),
    pick: (items) => items[Math.floor(fraction() * items.length)],
    shuffled: (items) =>
      items
        .map((item) => ({ item, rank: fraction() }))
        .sort((one, other) => one.rank - other.rank)
        .map(({ item }) => item),
  };
}
