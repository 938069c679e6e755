/**
 * Who writes what in a storm, and what must become of it. The fates are restated here from the manual, so
 * the checker needs none of the guard's code.
 */
export const OWNER = 'shop-operator';
export const GUARDED = ['statefulsets', 'widgets'];
export const ALLOWLIST = 'annotation-guard-allow';
export const CONTROL = 'annotation-guard-control';

export const CONFIG = {
  teamAllowlists: true,
  kinds: ['StatefulSet', 'widgets.storm.example.net'],
  allow: [{ keys: ['junk.example.com/allowed'] }],
  rules: [
    { name: 'kappnav', keys: ['kappnav.status.*'], outside: 'applications', onFight: 'persist' },
    { name: 'junk', keys: ['junk.example.com/*', '*.owner.example.org/*'] },
  ],
  // A short window lets fights start and end many times in one storm.
  breaker: { removals: 3, window: '3s' },
};

/** Keys that the guard may remove. It may remove no other, and neither of these kinds from the owner. */
export const OUTSIDE_APPLICATIONS = ['kappnav.status.value', 'kappnav.status.flyover'];
export const EVERYWHERE = ['junk.example.com/scanned', 'junk.example.com/shared'];

/** Each object is created with these, and nobody deletes them. All but the last match a rule. */
export const LASTING = {
  'junk.example.com/allowed': 'has an allow entry',
  'junk.example.com/declared': 'is in the last-applied manifest',
  'junk.example.com/owned': 'was written by the owner',
  'shop.owner.example.org/revision': "is in the domain of the object's ownerReference",
  'team.example.com/allowed-addresses': 'matches no rule',
};

export const WRITERS = [
  { manager: 'kappnav', keys: OUTSIDE_APPLICATIONS },
  { manager: 'scanner', keys: EVERYWHERE },
  { manager: 'backup', keys: Object.keys(LASTING).filter((key) => key !== 'junk.example.com/owned') },
  { manager: OWNER, keys: ['junk.example.com/owned', 'junk.example.com/shared'] },
];

function writersOf({ managedFields = [] }, key: string): string[] {
  return managedFields
    .filter(({ fieldsV1 }) => fieldsV1?.['f:metadata']?.['f:annotations']?.[`f:${key}`])
    .map(({ manager }) => manager);
}

/** Why a key has to stay whatever the Applications say, if it has to. */
export function whyKept(metadata, key: string): string | undefined {
  if (![...OUTSIDE_APPLICATIONS, ...EVERYWHERE].includes(key)) return LASTING[key] ?? 'matches no rule';
  return writersOf(metadata, key).includes(OWNER) ? 'was written by the owner' : undefined;
}

export function selects({ spec }, kind: string, { labels = {} }): boolean {
  return (
    spec.componentKinds.some((component) => component.kind === kind) &&
    Object.entries(spec.selector.matchLabels).every(([label, value]) => labels[label] === value)
  );
}

/** The storm writes a valid allowlist as JSON. An invalid one protects every key. */
export function allows(configMap, name: string, key: string): boolean {
  const text = configMap.data?.['allow.yaml'] ?? '';
  if (!text.startsWith('{"allow":')) return true;
  return JSON.parse(text).allow.some(
    ({ keys, objects }) => keys.includes(key) && objects.names.includes(name),
  );
}
