/** Chooses each key's best fix that is a change to the cluster, and works out what it does to its target. */
import { groupBy, uniq } from 'es-toolkit';
import type { Assessment, Fix } from '../../diagnosis/assessment.ts';
import { keysOf } from '../../diagnosis/detail.ts';
import { LITERAL_KEY } from '../../diagnosis/fixes/defence.ts';
import { UserError } from '../../errors.ts';
import { discoverOrFail } from '../../kube/discovery.ts';
import { Forbidden } from '../../kube/errors.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import { apiVersionOf } from '../../kube/resource.ts';
import { mapOf, pathIn, type Field } from '../../objects/diff.ts';
import { placeOf } from '../../objects/keys.ts';
import { kindOf, qualifiedKind } from '../../objects/kinds.ts';
import type { KubeObject } from '../../objects/objects.ts';
import { keysAt, objectLabel, type Subject } from '../../objects/subject.ts';
import { examine } from '../../sources/examine.ts';
import type { Input } from '../../sources/input.ts';
import { differs, editedFields, queryFor, type Change, type ResourceQuery } from '../../tools/change.ts';
import { ownerOf } from '../../tools/owners.ts';
import { readSubject } from '../../tools/subject.ts';
import { toolsOf } from '../../tools/tools.ts';
import type { FixPlan, FixStep } from '../../views/terminal/fix.ts';
import type { InputOptions } from '../common/input.ts';
import { openCluster } from '../common/installed.ts';
import { onlySubject } from '../common/only-subject.ts';
import { parseObjectArgument } from '../common/options.ts';
import { openJudging } from '../common/survey.ts';

export interface FixOptions extends InputOptions {
  readonly key?: readonly string[];
  readonly field?: ReturnType<typeof mapOf>;
  readonly value?: string;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly force?: boolean;
  readonly output?: 'yaml';
}

export interface PlannedStep extends FixStep {
  /** Absent for saved objects. */
  readonly collection?: ResourceClient;
}

export async function planFixes(argument: string, options: FixOptions): Promise<FixPlan<PlannedStep>> {
  const { kind, name } = parseObjectArgument(argument);
  const { config, configFor, input } = await openJudging({ ...options, kinds: [kind], name });
  const subject = onlySubject(input, argument);
  const keys = await namedKeys(subject, input, options);
  const [examined] = await examine({ ...input, subjects: [subject] }, config, {
    configFor,
    keysFor: () => keys,
    harmful: keys !== undefined,
    isValueStated: options.value !== undefined,
  });
  const isNamed = keys !== undefined;
  const wanted = (examined?.assessments ?? []).filter(
    ({ risk, unknown, fixes }) =>
      isNamed || (risk ?? unknown ?? fixes().some(({ does }) => does !== 'nothing')),
  );

  const chosen = uniq(wanted.flatMap((each) => bestChange(each, isNamed) ?? []));
  const steps: PlannedStep[] = [];
  for (const fixes of Object.values(groupBy(chosen, ({ change }) => JSON.stringify(change.target))))
    steps.push(await stepFor(fixes, subject, input, options));
  const unfixed = wanted.filter((each) => !bestChange(each, isNamed));
  return { subject, steps, unfixed, notes: input.notes };
}

type Changing = Fix & { readonly change: Change };

/** A stale key may be inferred, and no journal holds what this command removes, so a person must name it. */
function bestChange({ fixes }: Assessment, isNamed: boolean): Changing | undefined {
  return fixes().find(
    (fix): fix is Changing =>
      fix.change !== undefined &&
      !fix.needs &&
      // Taking a stored key out of a pod template only helps once the guard keeps it out.
      fix.side !== 'guard' &&
      (isNamed || fix.change.edits[0]?.operation !== 'remove'),
  );
}

async function namedKeys(subject: Subject, input: Input, options: FixOptions): Promise<Field[] | undefined> {
  const { field, value } = options;
  const names = uniq(
    (options.key ?? []).flatMap((text) => (field === 'other' ? text : text.split(/[\s,]+/))),
  ).filter(Boolean);
  if (value !== undefined && names.length !== 1)
    throw new UserError('--value is for one key. Name it with --key.');
  if (names.length === 0 && (field ?? options.key)) throw new UserError('name at least one key with --key.');
  if (names.length === 0) return undefined;

  const object = field === 'other' ? await readTarget(queryFor(subject), input) : undefined;
  return names.flatMap((key): Field[] => {
    const bare = { key, writers: [], declared: false, known: subject.tools.catalogueEntry(key) };
    if (field === 'other') {
      const path = subject.detail?.unstored.find((each) => each.key === key)?.path ?? pathIn(object, key);
      if (!path)
        throw new UserError(`${objectLabel(subject)} has no field ${key} now. Try again while it is there.`);
      return [{ ...bare, location: 'metadata', path }];
    }
    const present = keysOf(subject).filter(
      (each) => each.key === key && mapOf(each) === (field ?? mapOf(each)),
    );
    if (present.length === 0 && !LITERAL_KEY.test(key))
      throw new UserError(`"${key}" is not a key. Name each whole key, without a pattern or a value.`);
    // The owner may have just taken the key out. Its own labels are not among the subject's keys.
    const absent = { ...bare, ...placeOf(field ?? 'annotations') };
    const keys =
      present.length > 0 ? present : [{ ...absent, value: absent.label && keysAt(subject, absent).get(key) }];
    return keys.map((each) => (value === undefined ? each : { ...each, value, mask: undefined }));
  });
}

/** The reader remembers its answers, so this is the version that the checks saw. */
async function readTarget(target: ResourceQuery, input: Input): Promise<KubeObject | undefined> {
  const { group, kind, namespace, name = '' } = target;
  const answer = await input.reader.get({ group, kind, namespace, name });
  if (answer instanceof Forbidden) throw answer;
  return answer;
}

async function stepFor(
  fixes: readonly Changing[],
  subject: Subject,
  input: Input,
  options: FixOptions,
): Promise<PlannedStep> {
  const [{ change }] = fixes as [Changing];
  const { target } = change;
  const label = `${target.kind}/${target.name}${target.namespace ? ` in ${target.namespace}` : ''}`;
  const read = await readTarget(target, input);
  if (!read && !input.saved) throw new UserError(`${label} is gone. Run this again.`);
  // Of a saved object of a built-in kind, only its subject is kept.
  const resource = read ?? {
    apiVersion: apiVersionOf({ group: target.group, version: 'v1' }),
    kind: target.kind,
    metadata: { name: subject.name, namespace: subject.namespace || undefined },
  };
  const fields = editedFields(
    resource,
    fixes.flatMap((fix) => fix.change.edits),
  );
  const owner = ownerOf(readSubject(kindOf(target.group, target.kind), resource, toolsOf(subject)));
  const step = {
    label,
    fixes,
    resource,
    fields,
    isInPlace: read !== undefined && !fields.some(differs),
    deployer: owner?.role === 'deployer' ? owner.name : undefined,
  };
  if (input.saved) return step;
  const { client } = openCluster(options).connection;
  const kind = await discoverOrFail(client, qualifiedKind(target));
  return { ...step, collection: new ResourceClient(client, kind, target.namespace || undefined) };
}
