import { Command } from 'commander';
import { UserError } from '../errors.ts';
import { coveringHome, type Installation } from '../sources/installation/installation.ts';
import { ApiError } from '../kube/errors.ts';
import type { Pause } from '../policy/gate.ts';
import { GUARD_NAME } from '../objects/objects.ts';
import { updateControl } from '../state/control.ts';
import { UnreadableState } from '../state/format.ts';
import { shellCommand } from '../text/commands.ts';
import { isoTime, parseDuration } from '../time.ts';
import {
  inEach,
  reportFailures,
  requireAllFound,
  targetsOf,
  withNamespaces,
  type AcrossOptions,
} from './common/across.ts';
import { examples, print } from './common/options.ts';
import { policyNotes, reachNotes } from './common/reach.ts';
import { printNotes } from '../views/terminal/output.ts';

interface PauseOptions extends AcrossOptions {
  readonly for?: string;
}

export function command(): Command {
  return withNamespaces(new Command('pause'))
    .description('stop all changes by the guard and its webhook, until resume')
    .option('--for <duration>', 'resume automatically after this long')
    .addHelpText(
      'after',
      examples(
        'annotation-guard pause -n shop',
        'annotation-guard pause -n shop --for 2h',
        'annotation-guard pause -A',
      ),
    )
    .action(pause);
}

async function pause(options: PauseOptions): Promise<void> {
  const now = Date.now();
  const until = options.for === undefined ? undefined : isoTime(now + parseDuration(options.for));
  const targets = await targetsOf(options);
  const results = await inEach(targets, async (connection) => {
    try {
      const stored = await updateControl(connection, (control) =>
        // A pause of many namespaces must not cut short one that a team has set for itself.
        targets.several && outlasts(control.pause, until)
          ? control
          : { ...control, pause: { since: isoTime(now), until } },
      );
      return stored.pause?.until;
    } catch (error) {
      throw error instanceof UserError
        ? await withOtherWay(error, targets.installations.of(connection.namespace))
        : error;
    }
  });

  const paused = results.flatMap(({ namespace, error }) => (error ? [] : namespace));
  for (const { namespace, value: end, error } of results) {
    const kept = end === until ? '' : ' It already had this longer pause.';
    if (!error) print(`Paused the guard in "${namespace}"${end ? ` until ${end}` : ''}.${kept}`);
  }
  const where = options.allNamespaces ? ['-A'] : [targets.several ? '--namespaces' : '-n', paused.join(',')];
  if (paused.length > 0) print(`To end the pause: ${shellCommand(GUARD_NAME, 'resume', ...where)}`);
  if (!options.allNamespaces) printNotes(await reachNotes(targets, paused, 'pause'));
  printNotes(await policyNotes(targets.installations, paused, 'a pause'));
  reportFailures(results, 'pause the guard');
  requireAllFound(targets);
}

function outlasts(pause: Pause | null, until: string | undefined): boolean {
  if (!pause || until === undefined) return false;
  return pause.until === undefined || Date.parse(pause.until) > Date.parse(until);
}

/** A pause needs a ConfigMap, which a full quota refuses. Whoever wanted one still has a guard to stop. */
async function withOtherWay(error: UserError, installation: Installation): Promise<UserError> {
  const { namespace } = installation;
  // A server that did not answer the write would keep the user waiting for the search too.
  const coverage =
    error instanceof ApiError || error instanceof UnreadableState ? installation.coverage() : undefined;
  const home = (await coverage?.then(coveringHome, () => undefined)) ?? namespace;
  const scale = shellCommand('kubectl', 'scale', '-n', home, `deployment/${GUARD_NAME}`, '--replicas=0');
  const reach = home === namespace ? '' : ', in all of its namespaces';
  return new UserError(
    `the guard is not paused: ${error.message.replace(/\.$/, '')}. To stop it and its webhook another way${reach}, run: ${scale}`,
  );
}
