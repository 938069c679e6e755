/** What one object may cost in time. Past a limit, the controller and the webhook leave it alone. */
import { memoize, sumBy } from 'es-toolkit';
import { ALLOWLIST_NAME, stepsPerKey } from '../../config/namespaces.ts';
import type { Config } from '../../config/schema.ts';
import { MEBIBYTE } from '../../files.ts';
import { valueAt, type KubeObject } from '../../objects/objects.ts';
import type { Subject } from '../../objects/subject.ts';
import { count } from '../../text/phrases.ts';

/** Why something is left alone, and the cure. Each is a sentence. */
export interface Excess {
  readonly why: string;
  readonly next: string;
}

// Judging multiplies the keys by the managers and by the owners, so each has a limit.
const MOST_KEYS = 10_000;
const MOST_CLAIMS = 20_000;
const MOST_MANAGERS = 200;
const MOST_REFERENCES = 100;
const MOST_TEAM_STEPS = 1_000_000;
/** Each object is matched against the Applications of a namespace. About 5,000 ordinary ones fit. */
export const MOST_APPLICATION_BYTES = 4 * MEBIBYTE;
// Below these, judging takes a few milliseconds.
const LIGHT = { claims: 200, teamSteps: 20_000 };

function tooMany(amount: number, noun: string, most: number): Excess | undefined {
  if (amount <= most) return undefined;
  return {
    why: `It has ${count(amount, noun)}, and the limit is ${most}.`,
    next: 'Find the tool that writes them, and take them off. The guard then judges the object again.',
  };
}

/** Whether it takes too long even to tell who owns the object. */
export function ownershipExcess({ metadata }: KubeObject): Excess | undefined {
  return (
    tooMany(metadata.managedFields?.length ?? 0, 'manager', MOST_MANAGERS) ??
    tooMany(metadata.ownerReferences?.length ?? 0, 'ownerReference', MOST_REFERENCES)
  );
}

/** It only counts, so it can be asked before the object is read. `templatePath` leads to the pod template's keys. */
export function objectExcess(object: KubeObject, templatePath: readonly string[]): Excess | undefined {
  const { annotations, managedFields = [] } = object.metadata;
  const sizeOf = (map: unknown): number => Object.keys(map ?? {}).length;
  const places = [['metadata', 'annotations'], templatePath].map((path) => path.map((field) => `f:${field}`));
  return (
    ownershipExcess(object) ??
    tooMany(sizeOf(annotations) + sizeOf(valueAt(object, templatePath)), 'annotation', MOST_KEYS) ??
    tooMany(
      sumBy(managedFields, ({ fieldsV1 }) => sumBy(places, (path) => sizeOf(valueAt(fieldsV1, path)))),
      'annotation claim',
      MOST_CLAIMS,
    )
  );
}

const teamSteps = memoize((config: Config) => stepsPerKey(config.allow), {
  cache: new WeakMap() as Map<Config, number>,
});

function claimsOn({ annotations }: Subject): number {
  return sumBy(annotations, ({ writers }) => Math.max(1, writers.length));
}

export function allowlistExcess(subject: Subject, config: Config): Excess | undefined {
  const most = Math.floor(MOST_TEAM_STEPS / teamSteps(config));
  if (claimsOn(subject) <= most) return undefined;
  return {
    why: `With the patterns of the team's allowlist, the guard judges at most ${count(most, 'key')} of one object.`,
    next: `Use fewer patterns in the ConfigMap ${ALLOWLIST_NAME}, or take keys off the object.`,
  };
}

/** Whether judging it takes long enough to delay other namespaces. */
export function isHeavy(subject: Subject, config: Config): boolean {
  const claims = claimsOn(subject);
  return claims > LIGHT.claims || claims * teamSteps(config) > LIGHT.teamSteps;
}
