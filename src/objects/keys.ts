import { annotationsPath, jsonPointer, type KeyField, type Location } from './objects.ts';

interface Place {
  readonly location: Location;
  readonly label?: true;
}

export function fieldOf({ location, label }: Place): KeyField {
  const map = label ? 'labels' : 'annotations';
  return location === 'template' ? `template.${map}` : map;
}

export function placeOf(field: KeyField): Place {
  const location = field.startsWith('template.') ? 'template' : 'metadata';
  return field.endsWith('labels') ? { location, label: true } : { location };
}

/** The path of the map that holds such a key. */
export function mapPath(kind: string, { location, label }: Place): readonly string[] {
  const path = annotationsPath(kind, location);
  return label ? [...path.slice(0, -1), 'labels'] : path;
}

export function keyPointer(kind: string, key: Place & { readonly key: string }): string {
  return jsonPointer(...mapPath(kind, key), key.key);
}

/** Whether the key's prefix is this API group, or a domain above or below it: `strimzi.io/x` for `kafka.strimzi.io`. */
export function belongsToGroup(key: string, group: string): boolean {
  const prefix = key.slice(0, Math.max(0, key.indexOf('/')));
  return (
    prefix.includes('.') && (group === prefix || group.endsWith(`.${prefix}`) || prefix.endsWith(`.${group}`))
  );
}

/** Whether a key's prefix is the domain or lies under it. A key without a slash is its own prefix. */
export function inDomain(key: string, domain: string): boolean {
  const slash = key.indexOf('/');
  const prefix = (slash < 0 ? key : key.slice(0, slash)).toLowerCase();
  return (
    prefix.endsWith(domain) && (prefix.length === domain.length || prefix.at(-domain.length - 1) === '.')
  );
}
