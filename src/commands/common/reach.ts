/**
 * Notes on where a stored pause or exemption reaches less than the user may think.
 * The write is stored by then, so a read that fails here does not fail the command.
 */
import { uniq } from 'es-toolkit';
import { takeOffCommand } from '../../guard/export/policy.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import type { Installations } from '../../sources/installation/installation.ts';
import { policiesOn } from '../../sources/installation/policies.ts';
import { STATE_NAME } from '../../state/format.ts';
import { attemptEach, type Targets } from './across.ts';

export async function reachNotes(
  { installations, several }: Targets,
  namespaces: readonly string[],
  command: 'pause' | 'resume',
): Promise<string[]> {
  const { done } = await attemptEach('Looking for guards', namespaces, async (namespace) => {
    const installation = installations.of(namespace);
    if (!several && (await installation.isSharedHome()))
      return `The guard in "${namespace}" covers other namespaces, and this did not ${command} it there. Use -A or --namespaces.`;
    if (command === 'resume' || (await installation.coverage()).by !== 'none') return [];
    return `No guard seems to be installed in "${namespace}": it has neither the ConfigMap ${GUARD_NAME} nor ${STATE_NAME}. Check -n and --context. The pause is stored, and applies to any guard that runs there.`;
  });
  return [...done.values()].flat();
}

/** Warns of each installed policy that goes on in these namespaces, although the command has stored `ignored`. */
export async function policyNotes(
  installations: Installations,
  namespaces: readonly string[],
  ignored: 'a pause' | 'an exemption',
): Promise<string[]> {
  const unread = `A policy from "annotation-guard export" ignores ${ignored}, and the policies could not be read. If one is installed, ask an administrator to delete its binding.`;
  const { done } = await attemptEach('Looking for policies', namespaces, (namespace) =>
    policiesOn(namespace, installations),
  );
  const notesIn = (namespace: string): string[] | string =>
    done
      .get(namespace)
      ?.map(
        ({ name, bindings }) =>
          `The policy ${name} ignores ${ignored}, and still takes keys out of writes. To stop it in all of its namespaces: ${takeOffCommand(...bindings)}`,
      ) ?? unread;
  return uniq(namespaces.flatMap(notesIn));
}
