/** What a new configuration does differently from an old one, on the same objects. */
import { union } from 'es-toolkit';
import { configIn } from '../config/namespaces.ts';
import type { Config } from '../config/schema.ts';
import { parseSpelling, spells } from '../objects/kinds.ts';
import type { Applications } from '../policy/membership.ts';
import { applicationSources, type Action } from '../policy/policy.ts';
import { withFindings, type Finding, type WithFinding } from '../diagnosis/assessment.ts';
import { fieldId } from '../objects/diff.ts';
import { examine, type Examined } from './examine.ts';
import type { Input } from './input.ts';

/** The assessment under the new configuration. */
export interface ActionChange extends WithFinding {
  /** The action under the old configuration. */
  readonly was: Action;
}

export function isNewRemoval({ finding }: ActionChange): boolean {
  return finding.action === 'remove';
}

/** A configuration that makes a command read all that either of these needs. It is not for judging. */
export function needsOfBoth(old: Config, next: Config): Config {
  return {
    ...next,
    kinds: union(old.kinds, next.kinds),
    rules: [...old.rules, ...next.rules],
    unlisted: old.unlisted.outside === 'applications' ? old.unlisted : next.unlisted,
    applicationNamespaces: union(old.applicationNamespaces, next.applicationNamespaces),
  };
}

/** New removals come first. */
export async function compareConfigs(input: Input, old: Config, next: Config): Promise<ActionChange[]> {
  const judgeBy = (config: Config): Promise<Examined[]> => {
    const applications = (namespace: string): Applications => readBy(config, input, namespace);
    return examine({ ...input, applications }, config, { all: true });
  };
  const before = await judgeBy(old);
  const changes = (await judgeBy(next)).flatMap(({ assessments }, index) => {
    const earlier = new Map(
      withFindings(before[index]?.assessments ?? []).map((each) => [fieldId(each.key), each]),
    );
    return withFindings(assessments).flatMap((assessment) => {
      const then = earlier.get(fieldId(assessment.key));
      const was = then ? inEffect(then, old, next).action : 'none';
      const finding = inEffect(assessment, next, old);
      return finding.action === was ? [] : { ...assessment, finding, was };
    });
  });
  return changes.sort((one, other) => Number(isNewRemoval(other)) - Number(isNewRemoval(one)));
}

function readBy(config: Config, input: Input, namespace: string): Applications {
  const found = input.applications(namespace);
  if (found === 'unknown' || !namespace) return found;
  const read = ['', ...applicationSources(config, namespace)];
  return found.filter((application) => read.includes(application.namespace));
}

/** A finding says what would be done, whatever `kinds` and the mode are. Where those differ, they are the change. */
function inEffect({ finding, subject }: WithFinding, config: Config, other: Config): Finding {
  const guards = ({ kinds }: Config): boolean =>
    kinds.some((kind) => spells(parseSpelling(kind), subject.type));
  const audits = (each: Config): boolean => configIn(subject.namespace, each).mode === 'audit';
  if (!guards(config) && guards(other))
    return { ...finding, action: 'none', reason: `${subject.type.kind} is not among "kinds".` };
  if (audits(config) && !audits(other) && (finding.action === 'remove' || finding.action === 'tag'))
    return { ...finding, action: 'report', reason: 'The namespace is in audit mode.' };
  return finding;
}
