/** Checks each loss against the cluster. A tenant can edit the journal, so nothing in it is taken on trust. */
import { memoize } from 'es-toolkit';
import { BUILT_IN_TOOLS } from '../../config/tools.ts';
import { UserError } from '../../errors.ts';
import type { Client } from '../../kube/client.ts';
import { discoverGuardable } from '../../kube/discovery.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import { isDestructive, REACTIONS } from '../../tools/reactions.ts';
import { ownerOf } from '../../tools/owners.ts';
import { readSubject } from '../../tools/subject.ts';
import { fixedProtection } from '../../policy/judge.ts';
import { textAt, type KubeObject } from '../../objects/objects.ts';
import { bareAnnotation, findAnnotation, objectId, type Subject } from '../../objects/subject.ts';
import { isOwnConfigMap } from '../../state/configmaps.ts';
import { attemptEach } from '../common/across.ts';
import { parseObjectArgument } from '../common/options.ts';
import type { Loss } from './losses.ts';
import { rehearse, type Plan, type Restoration, type Target } from './put-back.ts';

const EDITED_NAME = 'the guard never writes such a name. Someone has edited the entry.';

export async function planFor(client: Client, losses: readonly (Loss & Target)[]): Promise<Plan> {
  const resourceOf = memoize((kind: string) => discoverGuardable(client, kind));
  const { done, failed } = await attemptEach('Checking', losses, async (loss) => {
    if (/\p{Surrogate}/u.test(loss.object)) throw new UserError(EDITED_NAME);
    const { kind, name } = parseObjectArgument(loss.object);
    const type = await resourceOf(kind);
    if (/^\.+$/.test(name) || objectId({ type, name }) !== loss.object) throw new UserError(EDITED_NAME);
    const collection = new ResourceClient(client, type, loss.namespace);
    const object = await collection.get(name, { metadataOnly: true });
    return object && check(loss, collection, object);
  });
  const checked = [...done.values()].filter((each) => each !== undefined);
  const isCertain = ({ values }: Loss): boolean => [...values.values()].some(({ certain }) => certain);
  return {
    restorations: checked.filter(({ values }) => values.size > 0),
    failures: [...checked.flatMap((each) => each.refusals.map((cause) => [each, cause] as const)), ...failed],
    deleted: [...done].flatMap(([loss, each]) => (!each && isCertain(loss) ? loss : [])),
  };
}

/** `refusals` says why single keys are not put back. */
async function check(
  loss: Loss & Target,
  collection: ResourceClient,
  object: KubeObject,
): Promise<Restoration & { refusals: string[] }> {
  const subject = readSubject(collection.resource, withKeys(object, loss), BUILT_IN_TOOLS);
  if (isOwnConfigMap(subject)) throw new UserError('the guard never removes keys from its own ConfigMaps.');
  const values = new Map<string, string>();
  const refusals: string[] = [];
  for (const [key, { value, certain, leftAt }] of loss.values) {
    const present = textAt(object.metadata.annotations, [key]) !== undefined;
    if (!certain && (present || leftAt === subject.resourceVersion)) continue;
    if (fixedProtection(subject, findAnnotation(subject, key) ?? bareAnnotation(key)))
      refusals.push(
        `${key} is protected, so someone may have edited the entry. If an older guard did remove it, "history" has the value.`,
      );
    else if (value !== undefined) values.set(key, value);
    else if (!present)
      refusals.push(`the value of ${key} was too large for the journal. Use --from-log FILE.`);
  }
  const write = { collection, name: subject.name, values };
  return {
    ...loss,
    ...write,
    refusals,
    results: await rehearse(write, object),
    inferred: [...values.keys()].filter((key) => !loss.values.get(key)?.certain),
    recreated: loss.uid !== '' && loss.uid !== subject.uid,
    warning: ownerWarning(subject, [...values.keys()]),
  };
}

/** The object as it would be with the lost keys, for their verdicts. */
function withKeys(object: KubeObject, { values }: Loss): KubeObject {
  const lost = Object.fromEntries([...values].map(([key, { value = '' }]) => [key, value]));
  return {
    ...object,
    metadata: { ...object.metadata, annotations: { ...lost, ...object.metadata.annotations } },
  };
}

/** Putting a key back is a write like the one that added it, and the owner may react to it. */
function ownerWarning(subject: Subject, [key]: readonly string[]): string | undefined {
  const owner = ownerOf(subject);
  const reaction = key === undefined ? undefined : owner?.reaction(subject, bareAnnotation(key));
  return reaction && isDestructive(reaction)
    ? `for such a key, ${owner?.name} ${REACTIONS[reaction]}.`
    : undefined;
}
