import { SIGNS } from '../../src/diagnosis/conflict/signs.ts';
import { table } from './markdown.ts';

export function conflictSigns(): string {
  const rows = Object.values(SIGNS).map(({ seen, rounds, reason, ...rest }) => [
    seen,
    Number.isFinite(rounds) ? `${rounds}${'slow' in rest ? ', slow' : ''}` : 'never',
    reason,
  ]);
  return table(['Sign', 'Rounds', 'Why'], rows);
}
