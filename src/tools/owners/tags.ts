import { ruleOf, type Judgement } from '../../policy/judge.ts';
import { MARKER_KEY } from '../../objects/objects.ts';
import { findAnnotation, type Subject } from '../../objects/subject.ts';
import { isTolerant, type Setting, type TagTargets } from './owner.ts';
import { ownerOf } from './registry.ts';
import { ignoreList } from './zalando.ts';

export interface TagStatus {
  readonly status: 'tagged' | 'pending' | 'adopted' | 'not-needed' | 'cannot-tag';
  readonly reason: string;
}

export type TagRoute =
  | { readonly via: 'setting'; readonly setting: Setting }
  | { readonly via: 'marker' }
  | ({ readonly via: 'nothing' } & TagStatus);

/** The settings that the configuration names outright. The others are found through an object. */
export function namedSettings({ zalando }: TagTargets): Setting[] {
  return zalando ? [ignoreList(zalando)] : [];
}

/** How the owner of this object can be told about this key, within what the configuration allows. */
export function tagRoute(
  subject: Subject,
  { annotation, decision }: Judgement,
  targets: TagTargets,
): TagRoute {
  const cannot = (reason: string): TagRoute => ({ via: 'nothing', status: 'cannot-tag', reason });
  const owner = ownerOf(subject);
  if (!owner)
    return targets.marker ? { via: 'marker' } : cannot('the owner is unknown, and "tag.marker" is not set');
  // An object that was marked before its owner was in the table stays so.
  if (targets.marker && isMarked(subject, annotation.key) && !owner.setting) return { via: 'marker' };
  if (isTolerant(owner.reaction(subject, annotation))) {
    return { via: 'nothing', status: 'not-needed', reason: `${owner.name} tolerates an added key` };
  }
  const namedExactly = ruleOf(decision)?.keys.literals.has(annotation.key) ?? false;
  const setting = owner.setting?.({ subject, annotation, targets }, namedExactly);
  if (typeof setting !== 'object')
    return cannot(setting ?? `${owner.name} has no setting that the guard may write`);
  if (targets.shared && setting.namespace !== subject.namespace && !ruleOf(decision)?.objects?.namespaces)
    return cannot('the setting applies to other namespaces too, so the rule must have "objects.namespaces"');
  return { via: 'setting', setting };
}

function isMarked(subject: Subject, key: string): boolean {
  return findAnnotation(subject, MARKER_KEY)?.value?.split(',').includes(key) ?? false;
}

/** Names a setting in stored state. */
export function settingId({ kind, namespace, name, path }: Setting): string {
  return `${kind}/${namespace}/${name}/${path.join('.')}`;
}
