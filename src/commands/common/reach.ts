import { flatMapAsync } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import { NAMESPACES_AT_ONCE } from '../../sources/guards/coverage.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { STATE_NAME } from '../../state/format.ts';
import type { Targets } from './across.ts';

/** Where `pause` or `resume` has reached less than the user may think. */
export function reachNotes(
  { finder, several }: Targets,
  namespaces: readonly string[],
  command: 'pause' | 'resume',
): Promise<string[]> {
  const notesFor = async (namespace: string): Promise<string[]> => {
    try {
      if (!several && (await finder.isSharedHome(namespace))) {
        return [
          `The guard in "${namespace}" covers other namespaces, and this did not ${command} it there. Use -A or --namespaces.`,
        ];
      }
      if (command === 'resume' || (await finder.coverageOf(namespace)).by !== 'none') return [];
      return [
        `No guard seems to be installed in "${namespace}": it has neither the ConfigMap ${GUARD_NAME} nor ${STATE_NAME}. Check -n and --context. The pause is stored, and applies to any guard that runs there.`,
      ];
    } catch (error) {
      // A read that fails proves nothing, and must not fail a write that is already stored.
      if (error instanceof UserError) return [];
      throw error;
    }
  };
  return flatMapAsync(namespaces, notesFor, { concurrency: NAMESPACES_AT_ONCE });
}
