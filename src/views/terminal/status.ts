import { groupBy } from 'es-toolkit';
import { rankOf, type Problem } from '../../sources/installation/problems.ts';
import type { NamespaceStatus } from '../../sources/installation/status.ts';
import { padded } from '../../text/columns.ts';
import { count, shortList } from '../../text/phrases.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../time.ts';
import { hanging, type Style, type Terminal } from './output.ts';

const UNKNOWN = 'unknown';
const HEADINGS = [
  'NAMESPACE',
  'GUARD',
  'HOME',
  'MODE',
  'STOPPED',
  'FIGHTS',
  'TAGS',
  'POLLUTED',
  'LAST ACTION',
];

export function statusView(
  statuses: readonly NamespaceStatus[],
  several: boolean,
  now: number,
  terminal: Terminal,
): string[] {
  const [only] = statuses;
  if (!only) return ['No guard was found.'];
  const troubled = statuses.filter(({ problems }) => problems.length > 0).length;
  const headline = several
    ? `${troubled} of ${count(statuses.length, 'namespace')} ${troubled === 1 ? 'needs' : 'need'} attention.`
    : `"${only.namespace}" needs attention.`;
  return [
    ...(troubled > 0 ? [terminal.paint('bold', headline), '', ...problemLines(statuses, terminal)] : []),
    ...(several ? table(statuses, now, terminal) : details(only, now, terminal)),
  ];
}

/** A problem that many namespaces share, such as their guard being down or a pause of all, is shown once. */
function problemLines(statuses: readonly NamespaceStatus[], terminal: Terminal): string[] {
  const all = statuses.flatMap(({ namespace, problems }) =>
    problems.map((problem) => ({ namespace, problem })),
  );
  all.sort((one, other) => rankOf(one.problem) - rankOf(other.problem));
  const groups = Object.values(groupBy(all, ({ problem }) => `${problem.type} ${problem.summary}`));
  return groups.flatMap((group) => {
    const [{ namespace, problem }] = group as [{ namespace: string; problem: Problem }];
    const { type, summary, next } = problem;
    const differs = group.some((each) => each.problem.next !== next);
    return [
      terminal.paint('red', `${shortList(group.map((each) => each.namespace))}: ${type}`),
      ...hanging('  ', summary, terminal),
      // Not wrapped, so that its command can be copied.
      ...(next ? [`  ${terminal.paint('cyan', differs ? `(For ${namespace}) ${next}` : next)}`] : []),
      '',
    ];
  });
}

function table(statuses: readonly NamespaceStatus[], now: number, { paint }: Terminal): string[] {
  const rows = statuses.map((status) => {
    const { namespace, home = '-', fights, pendingTags, lastAction } = status;
    const last = lastAction ? `${lastAction.action} ${ago(lastAction.time, now)}` : noAction(status);
    const amounts = [fights, pendingTags].map((items) => String(items?.length ?? UNKNOWN));
    return [
      namespace,
      guardWord(status),
      home,
      modeOf(status),
      stoppedBy(status),
      ...amounts,
      String(status.polluted ?? '-'),
      last,
    ];
  });
  const widths = HEADINGS.map((heading, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), heading.length),
  );
  const line = (style: Style | undefined, cells: string[]): string =>
    paint(
      style,
      cells
        .map((cell, column) => padded(cell, widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    );
  return [
    line('dim', HEADINGS),
    ...rows.map((row, index) => line(statuses[index]?.problems.length ? 'yellow' : undefined, row)),
  ];
}

function details(status: NamespaceStatus, now: number, terminal: Terminal): string[] {
  const { namespace, home, evidence, fights, pendingTags, exemptions, lastAction: last } = status;
  const amount = (value: number | null | undefined): string => String(value ?? UNKNOWN);
  const fields = {
    Namespace: namespace,
    Guard: guardWord(status) + (evidence ? ` (${evidence})` : ''),
    Home: home ?? '-',
    Mode: modeOf(status),
    ...(status.loaded && { Loaded: loadedWords(status.loaded) }),
    ...(status.policies?.length && { Policy: status.policies.map(policyWords).join(', ') }),
    Stopped: stoppedBy(status),
    Polluted: status.polluted === null ? UNKNOWN : `${count(status.polluted, 'key')} left in place`,
    Fights: amount(fights?.length),
    Conflicts: conflictWords(status, now),
    'Pending tags': amount(pendingTags?.length),
    Exemptions: amount(exemptions),
    'Last action': last
      ? `${last.action} ${ago(last.time, now)}: ${shortList(last.keys, 3)} on ${last.object}`
      : noAction(status),
  };
  return Object.entries(fields).flatMap(([name, text]) => hanging(padded(`${name}:`, 14), text, terminal));
}

function conflictWords({ conflicts }: NamespaceStatus, now: number): string {
  const latest = conflicts?.[0];
  if (!latest) return conflicts ? '0' : UNKNOWN;
  return `${conflicts.length}, the latest ${ago(latest.lastSeen, now)}: ${latest.key} on ${latest.object}`;
}

function loadedWords({ digest, kinds, current }: NonNullable<NamespaceStatus['loaded']>): string {
  const compared = current === null ? '' : current ? ', as in the ConfigMap' : ', not as in the ConfigMap';
  return `${digest}${compared} (${shortList(kinds)})`;
}

function policyWords({ name, matches }: { name: string; matches: boolean | null }): string {
  if (matches === null) return `${name} (to compare it with a configuration, add -c FILE)`;
  return `${name} (${matches ? 'matches the configuration' : 'outdated'})`;
}

function guardWord({ coverage, alive, guarded }: NamespaceStatus): string {
  if (coverage === 'home-only' && alive !== false) return 'home only';
  if (guarded === null) return UNKNOWN;
  return guarded ? 'alive' : 'unguarded';
}

function modeOf({ mode, coverage }: NamespaceStatus): string {
  return mode ?? (['none', 'released', 'home-only'].includes(coverage) ? '-' : UNKNOWN);
}

function stoppedBy({ paused, stops, withheld }: NamespaceStatus): string {
  const reasons = [
    ...(withheld === 'blind' ? [withheld] : []),
    ...(paused ? ['paused'] : []),
    ...(stops ?? []),
  ];
  return reasons.join(', ') || (stops ? 'no' : UNKNOWN);
}

function noAction({ fights }: NamespaceStatus): string {
  // Both come from the state ConfigMap.
  return fights ? 'none' : UNKNOWN;
}

function ago(time: string, now: number): string {
  const age = Math.max(0, now - Date.parse(time));
  const units = [
    [DAY, 'd'],
    [HOUR, 'h'],
    [MINUTE, 'm'],
  ] as const;
  const [size, unit] = units.find(([each]) => age >= 2 * each) ?? [SECOND, 's'];
  return `${Math.floor(age / size)}${unit} ago`;
}
