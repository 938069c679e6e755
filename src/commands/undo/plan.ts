/** Checks each loss against the cluster. A tenant can edit the journal, so nothing in it is taken on trust. */
import { memoize } from 'es-toolkit';
import { BUILT_IN_TOOLS } from '../../config/tools.ts';
import { UserError } from '../../errors.ts';
import type { Client } from '../../kube/client.ts';
import { discoverGuardable } from '../../kube/discovery.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import { isDestructive, REACTIONS } from '../../tools/reactions.ts';
import { ownerOf, readSubject } from '../../tools/owners.ts';
import { fixedProtection } from '../../policy/judge.ts';
import { textAt, type KubeObject } from '../../objects/objects.ts';
import { bareAnnotation, findAnnotation, objectId, type Subject } from '../../objects/subject.ts';
import { isOwnConfigMap } from '../../state/configmaps.ts';
import { parseObjectArgument } from '../common/options.ts';
import { dryRunPutBack, type KeyResult } from './put-back.ts';
import type { Loss } from './selection.ts';

/** What `undo` does to one object. */
export interface Restoration {
  readonly namespace: string;
  readonly object: string;
  readonly name?: string;
  /** Absent if the object is gone, or nothing can be done for it. */
  readonly collection?: ResourceClient;
  readonly values: ReadonlyMap<string, string>;
  readonly results: ReadonlyMap<string, KeyResult>;
  /** What is not put back, and why. */
  readonly failures: readonly string[];
  readonly deleted?: boolean;
  readonly recreated?: boolean;
  /** Only the absence of a key shows that it was removed in the period. */
  readonly inferred?: boolean;
  readonly warning?: string;
  /** Whether its namespace has exemptions in the form that release 0.1.0 cannot read. */
  readonly grouped?: boolean;
}

export function failedStep(
  { namespace, object, failures }: Pick<Restoration, 'namespace' | 'object' | 'failures'>,
  cause: string,
): Restoration {
  return { namespace, object, values: new Map(), results: new Map(), failures: [...failures, cause] };
}

const EDITED_NAME = 'the guard never writes such a name. Someone has edited the entry.';

export function planner(client: Client): (namespace: string, loss: Loss) => Promise<Restoration> {
  const resourceOf = memoize((kind: string) => discoverGuardable(client, kind));

  const plan = async (namespace: string, loss: Loss): Promise<Restoration> => {
    if (/\p{Surrogate}/u.test(loss.object)) throw new UserError(EDITED_NAME);
    const { kind, name } = parseObjectArgument(loss.object);
    const collection = new ResourceClient(client, await resourceOf(kind), namespace);
    if (/^\.+$/.test(name) || objectId({ type: collection.resource, name }) !== loss.object)
      throw new UserError(EDITED_NAME);
    const about = { namespace, object: loss.object, name };
    const object = await collection.get(name, { metadataOnly: true });
    const isCertain = [...loss.values.values()].some(({ certain }) => certain);
    if (!object) return { ...about, values: new Map(), results: new Map(), failures: [], deleted: isCertain };

    const subject = readSubject(collection.resource, withKeys(object, loss), BUILT_IN_TOOLS);
    if (isOwnConfigMap(subject)) throw new UserError('the guard never removes keys from its own ConfigMaps.');
    const values = new Map<string, string>();
    const failures: string[] = [];
    for (const [key, { value, certain, leftAt }] of loss.values) {
      const present = textAt(object.metadata.annotations, [key]) !== undefined;
      if (!certain && (present || leftAt === subject.resourceVersion)) continue;
      if (fixedProtection(subject, findAnnotation(subject, key) ?? bareAnnotation(key)))
        failures.push(
          `${key} is protected, and the guard does not remove it. Someone may have edited the entry.`,
        );
      else if (value !== undefined) values.set(key, value);
      else if (!present)
        failures.push(`the value of ${key} was too large for the journal. Use --from-log FILE.`);
    }
    return {
      ...about,
      collection: values.size > 0 ? collection : undefined,
      values,
      results: await dryRunPutBack(collection, object, values),
      failures,
      inferred: [...values.keys()].some((key) => !loss.values.get(key)?.certain),
      recreated: loss.uid !== '' && loss.uid !== subject.uid,
      warning: ownerWarning(subject, [...values.keys()]),
    };
  };

  return (namespace, loss) =>
    plan(namespace, loss).catch((error: unknown) => {
      if (error instanceof UserError)
        return failedStep({ namespace, object: loss.object, failures: [] }, error.message);
      throw error;
    });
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
