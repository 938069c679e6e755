/** Notes on where a stored pause or exemption reaches less than the user may think. */
import { flatMapAsync, uniq } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import { takeOffCommand } from '../../guard/export/policy.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { NAMESPACES_AT_ONCE, type Installations } from '../../sources/installation/installation.ts';
import { policiesOn } from '../../sources/installation/policies.ts';
import { found } from '../../sources/reader.ts';
import { STATE_NAME } from '../../state/format.ts';
import type { Targets } from './across.ts';

export function reachNotes(
  { installations, several }: Targets,
  namespaces: readonly string[],
  command: 'pause' | 'resume',
): Promise<string[]> {
  return notesFor(namespaces, [], async (namespace) => {
    const installation = installations.of(namespace);
    if (!several && (await installation.isSharedHome())) {
      return [
        `The guard in "${namespace}" covers other namespaces, and this did not ${command} it there. Use -A or --namespaces.`,
      ];
    }
    if (command === 'resume' || (await installation.coverage()).by !== 'none') return [];
    return [
      `No guard seems to be installed in "${namespace}": it has neither the ConfigMap ${GUARD_NAME} nor ${STATE_NAME}. Check -n and --context. The pause is stored, and applies to any guard that runs there.`,
    ];
  });
}

/** Warns of each installed policy that goes on in these namespaces, although the command has stored `ignored`. */
export function policyNotes(
  installations: Installations,
  namespaces: readonly string[],
  ignored: 'a pause' | 'an exemption',
): Promise<string[]> {
  const unread = [
    `A policy from "annotation-guard export" ignores ${ignored}, and the policies could not be read. If one is installed, ask an administrator to delete its binding.`,
  ];
  return notesFor(namespaces, unread, async (namespace) => {
    const notes = found(await policiesOn(namespace, installations))?.map(
      ({ name, bindings }) =>
        `The policy ${name} ignores ${ignored}, and still takes keys out of writes. To stop it in all of its namespaces: ${takeOffCommand(...bindings)}`,
    );
    return notes ?? unread;
  });
}

/** A read that fails must not fail a command whose write is already stored. */
async function notesFor(
  namespaces: readonly string[],
  onFailure: string[],
  notesIn: (namespace: string) => Promise<string[]>,
): Promise<string[]> {
  const attempt = (namespace: string): Promise<string[]> =>
    notesIn(namespace).catch((error: unknown) => {
      if (error instanceof UserError) return onFailure;
      throw error;
    });
  return uniq(await flatMapAsync(namespaces, attempt, { concurrency: NAMESPACES_AT_ONCE }));
}
