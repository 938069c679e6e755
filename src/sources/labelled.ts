/** `-l`, where no API server applies it. */
import { UserError } from '../errors.ts';
import { isMasked } from '../objects/masks.ts';
import { textAt, type StringMap } from '../objects/objects.ts';
import { parseSelector, selects } from '../objects/selector.ts';
import type { PackedObject } from './watch/events.ts';

/** Without a selector, everything matches. */
export function labelMatcher(text?: string): (labels?: StringMap) => boolean {
  const selector = text === undefined ? [] : parseSelector(text);
  return (labels = {}) => {
    const hidden = selector.find(({ key, values }) => values && isMasked(textAt(labels, [key])));
    if (!hidden) return selects(selector, labels);
    throw new UserError(
      `-l cannot compare the label "${hidden.key}": the input hides its value. Select by its key alone, or by -n and --kinds.`,
    );
  };
}

/**
 * An object that has matched once stays selected. The API server would report one that loses its label as deleted,
 * and a fight over that label would look like a recreation.
 */
export function onceLabelled(text?: string): (object: PackedObject) => boolean {
  if (text === undefined) return () => true;
  const matches = labelMatcher(text);
  const selected = new Set<string>();
  return (object) => {
    if (!selected.has(object.id) && matches(object.unpack().metadata.labels)) selected.add(object.id);
    return selected.has(object.id);
  };
}
