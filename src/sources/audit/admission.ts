/** What mutating webhooks did to a request, from the annotations that the API server adds to its event. */
import { isPlainObject } from 'es-toolkit';
import { GUARD_NAME, jsonPointer, textAt, valueAt } from '../../objects/objects.ts';
import { parsed, type Request } from './request.ts';

export interface Mutation {
  readonly webhook: string;
  /** A JSON patch. The level Metadata has none. */
  readonly patch: readonly unknown[];
}

/** In the order in which the webhooks ran. */
export function mutationsOf({ annotations }: Request): Mutation[] {
  return Object.keys(annotations).flatMap((name) => {
    const note = (key: string): unknown => parsed(textAt(annotations, [key]) ?? '');
    const mutation = name.startsWith('mutation.webhook.admission.k8s.io/') ? note(name) : undefined;
    if (valueAt(mutation, ['mutated']) !== true) return [];
    const patch = valueAt(note(name.replace('mutation', 'patch')), ['patch']);
    return { webhook: textAt(mutation, ['webhook']) ?? 'unknown', patch: Array.isArray(patch) ? patch : [] };
  });
}

/** It undoes a write because it was told to. */
export function isGuards({ webhook }: Mutation): boolean {
  return webhook.includes(GUARD_NAME);
}

/** The JSON pointers of what a webhook set. For a whole map of keys, those of its keys. */
export function pointersOf({ patch }: Mutation): string[] {
  return patch.flatMap((step) => {
    const [path = '', value] = [textAt(step, ['path']), valueAt(step, ['value'])];
    if (value === undefined || path.includes('/managedFields')) return [];
    const isMap = isPlainObject(value) && /\/(annotations|labels)$/.test(path);
    return isMap ? Object.keys(value).map((key) => path + jsonPointer(key)) : path;
  });
}

export function stepsOf(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}
