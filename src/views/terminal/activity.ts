/** The parts of `explain` about what has happened to the object. */
import type { Subject } from '../../objects/subject.ts';
import { writerOfPath } from '../../tools/writers.ts';
import { uniq } from 'es-toolkit';
import type { Activity, OpenFight } from '../../sources/activity.ts';
import { riskKeyLabel, shortTime } from '../wording.ts';
import type { Change, Rollout } from '../../diagnosis/rollouts.ts';
import { count, shortList } from '../../text/phrases.ts';
import { hanging, type Terminal } from './output.ts';

const LATEST = 5;

const STANCES: Record<OpenFight['stance'], string> = {
  hold: 'The guard leaves the key alone',
  probe: 'The guard is trying once more',
  persist: 'The guard keeps removing it',
  tag: "The guard now uses the owner's setting",
};

function section(title: string, lines: readonly string[], terminal: Terminal): string[][] {
  return lines.length > 0 ? [[terminal.paint('bold', title), ...lines]] : [];
}

export function rolloutBlocks(
  subject: Subject,
  rollouts: readonly Rollout[],
  terminal: Terminal,
): string[][] {
  const lines = rollouts
    .slice(-LATEST)
    .reverse()
    .flatMap(({ revision, time, changes }) => {
      const what = shortList(changes.map((change) => describeChange(subject, change))) || 'the same template';
      return hanging(`  revision ${revision}  `, time ? `${what}, at ${shortTime(time)}` : what, terminal);
    });
  return section('What the latest rollouts changed', lines, terminal);
}

function describeChange(subject: Subject, change: Change): string {
  // A variable's name can give its tool away. Without a manager, no other path does.
  const tool = change.key.includes('.env[') ? writerOfPath(subject, change.key)?.tool : undefined;
  const key = change.field === 'other' ? change.key.replace('spec.template.spec.', '') : riskKeyLabel(change);
  return `${change.type} ${key}${tool ? ` (${tool})` : ''}`;
}

export function activityBlocks({ fights, prevented, history }: Activity, terminal: Terminal): string[][] {
  const fighting = fights.flatMap(({ key, writers, stance, until }) =>
    hanging(
      '  ',
      `${key}, against ${writers.join(', ') || 'an unknown writer'}. ${STANCES[stance]}${until ? ` until ${shortTime(until)}` : ''}.`,
      terminal,
    ),
  );
  const stopped = prevented
    .slice(0, LATEST)
    .flatMap((write) =>
      hanging(`  ${shortTime(write.time)}  `, `${count(write.count, 'time')}: ${write.message}`, terminal),
    );
  const changed = history
    .slice(-LATEST)
    .reverse()
    .flatMap(({ time, action, keys }) =>
      hanging(`  ${shortTime(time)}  `, `${action} ${uniq(keys.map(({ key }) => key)).join(', ')}`, terminal),
    );
  const older = history.length - LATEST;
  const more = older > 0 ? hanging('  ', `"annotation-guard history" has ${older} more.`, terminal) : [];
  return [
    ...section('Keys in a fight with the guard', fighting, terminal),
    ...section("What the guard's webhook has prevented", stopped, terminal),
    ...section('What the guard has changed', [...changed, ...more], terminal),
  ];
}
