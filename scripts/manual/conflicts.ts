import { SIGNS } from '../../src/diagnosis/conflict/signs.ts';
import { table } from './markdown.ts';

export function conflictSigns(): string {
  const rows = Object.values(SIGNS).map(({ seen, rounds, reason }) => [
    seen,
    Number.isFinite(rounds) ? String(rounds) : 'never',
    reason,
  ]);
  return table(['Sign', 'Rounds', 'Why'], rows);
}
