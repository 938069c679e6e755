/** What keeps a key whatever the rules say. Where CEL cannot tell, a condition holds for more keys than the judge's. */
import { camelCase, uniq } from 'es-toolkit';
import { GUARD_NAME, MANAGED_BY } from '../../objects/objects.ts';
import { harmlessFields, REPLICAS } from '../../objects/attribution.ts';
import type { CatalogueEntry } from '../../objects/knowledge.ts';
import { APPLICATION_GROUP } from '../../policy/membership.ts';
import { isBuiltInGroup } from '../../objects/own-controllers.ts';
import { compilePatterns } from '../../objects/patterns.ts';
import { LAST_APPLIED } from '../../objects/subject.ts';
import type { Tool } from '../../tools/format.ts';
import { MANIFEST_MANAGERS } from '../../tools/subject.ts';
import type { Tools } from '../../tools/tools.ts';
import { BARE_KEY, HIDING_MANAGERS } from '../../tools/writers.ts';
import { all, any, at, cel, isOneOf, list, mapAt, not, quote, type Condition, type Variable } from './cel.ts';
import { LARGEST_WRITE } from './limits.ts';
import { isOfKind, label, type GuardedKind } from './objects.ts';
import { escapeRegex, matches, matchesRegex } from './patterns.ts';
import { IS_CRON_JOB, MANAGER, type Place } from './write.ts';

/** A reason to keep the key `t`, which is number `i` of `touched`. */
export interface KeepReason {
  readonly name: string;
  readonly about: string;
  readonly when: Condition;
}

export const KEY = 't.key';
const { keyLength, writersOfKey } = LARGEST_WRITE;

export const HAS_WRITER: Condition = { cel: 'size(t.holders) > 0', cost: 5 };

export function someWriter({ cel, cost }: Condition): Condition {
  return { cel: `t.holders.exists(e, ${cel})`, cost: 5 + writersOfKey * (cost + 5) };
}

/** `named` has every key that the rules can take out, if they have no wildcard. */
export function protections(named: readonly string[] | undefined, tools: Tools): KeepReason[] {
  const listed = named?.filter((key) => tools.catalogueEntry(key)?.class === 'protected');
  const bare = named?.filter((key) => BARE_KEY.test(key));
  const lastTwoLabels = `${KEY}.split("/")[0].lowerAscii().find("[^.]*[.][^.]*$")`;
  return [
    {
      name: 'protected',
      about: "The catalogue's protected keys.",
      when: listed ? isOneOf(KEY, listed) : inCatalogue('protected', tools),
    },
    {
      name: 'domain',
      about:
        'Keys in the domain of the object\'s API group, or of an owner\'s, unless "tools" names their writers.',
      // CEL has no list of public suffixes, and every registered domain ends in its last two labels.
      when: all(
        { cel: `variables.groups.indexOf("." + ${lastTwoLabels} + ".") >= 0`, cost: 200 },
        not(isThirdPartys(tools)),
      ),
    },
    ...tools.bareKeyOwners.map(({ tool: { id, name, bareKeys }, managers }) => ({
      name: camelCase(id),
      about: `${name}'s state, in keys with bare names.`,
      when: all(
        isOneOf('request.kind.kind', bareKeys?.kinds ?? []),
        bare ? isOneOf(KEY, bare) : matchesRegex(KEY, BARE_KEY.source, keyLength),
        any(
          ...(bareKeys?.labels ?? []).map(hasLabel),
          someWriter(matches(`${MANAGER}.lowerAscii()`, managers)),
        ),
      ),
    })),
  ];
}

function hasLabel(mark: string): Condition {
  const [key = '', wanted] = mark.split('=');
  const cel =
    wanted === undefined ? `${label(key)}.hasValue()` : `${label(key)} == optional.of(${quote(wanted)})`;
  return { cel, cost: 30 };
}

/** As `isThirdPartys` in tools/writers.ts. It takes more managers for owners, and so holds for fewer keys. */
function isThirdPartys(tools: Tools): Condition {
  const listed = tools.writings
    .filter(({ isOwn }) => isOwn)
    .map(({ keys, managers }) =>
      all(matches(KEY, keys, keyLength), not(someWriter(not(matches(MANAGER, managers))))),
    );
  return all(
    any(...listed),
    HAS_WRITER,
    not(someWriter(any(isOneOf(MANAGER, HIDING_MANAGERS), byOwner(tools)))),
  );
}

/** Every operator's managers count, whether or not its marks are on the object. */
function byOwner({ entries }: Tools): Condition {
  const owners = new Set(entries.flatMap(({ id, owns, hook }) => ((owns ?? hook) ? id : [])));
  const operators = entries.filter(({ id, role }) => owners.has(id) && role !== 'deployer');
  return any(
    isAmong('owners'),
    matches(MANAGER, compilePatterns(uniq(operators.flatMap(({ managers = [] }) => managers)).sort())),
    { cel: `optional.of(${MANAGER}) == ${label(MANAGED_BY)}`, cost: 30 },
    isAmong('controllers'),
    isOneOf(MANAGER, MANIFEST_MANAGERS),
    ...entries.filter(({ role }) => role === 'deployer').map(byDeployer),
  );
}

/** A deployer's managers count beside its marks. A mark that CEL does not look for is assumed. */
function byDeployer({ managers = [], owns = {}, hook }: Tool): Condition {
  const hasAnnotation = (key: string): Condition => ({
    cel: `variables.metadataWritten[?${quote(key)}].hasValue()`,
    cost: 30,
  });
  const marks = [...(owns.labels ?? []).map(hasLabel), ...(owns.annotations ?? []).map(hasAnnotation)];
  const isAssumed = hook ?? owns.references;
  const names = compilePatterns(uniq([...managers, ...(owns.managers ?? [])]));
  return all(matches(MANAGER, names), isAssumed ? undefined : any(...marks));
}

export function declarations(tools: Tools): KeepReason[] {
  const applied = isOneOf('e.operation', ['Apply']);
  return [
    {
      name: 'manifest',
      about: 'Keys that the last-applied manifest mentions. CEL cannot parse JSON, so it searches the text.',
      // Its cost follows the manifest's size, and is among the fixed ones.
      when: {
        cel: `variables.manifestEscapes || variables.manifest.indexOf('"' + ${KEY} + '"') >= 0`,
        cost: 0,
      },
    },
    {
      name: 'declared',
      about: 'Keys that an owner or a known deployer applies, and those that "undo" puts back.',
      when: someWriter(
        any(
          all(applied, any(matches(MANAGER, tools.deployerManagers), isAmong('owners'))),
          isOneOf(MANAGER, [GUARD_NAME]),
        ),
      ),
    },
  ];
}

export function shields(tools: Tools): KeepReason[] {
  const unnamed = { cel: '!(i in variables.named)', cost: 5 };
  return [
    {
      name: 'loadBearing',
      about: "The catalogue's load-bearing keys, unless a rule names them exactly.",
      when: all(unnamed, inCatalogue('load-bearing', tools)),
    },
    {
      name: 'owner',
      about: "An owner's, an operator's or a scaler's keys, unless a rule names them exactly.",
      when: all(unnamed, someWriter(any(byOwner(tools), isAmong('scalers')))),
    },
  ];
}

function isAmong(managers: string): Condition {
  return { cel: `${MANAGER} in variables.${managers}`, cost: 30 };
}

function inCatalogue(keyClass: CatalogueEntry['class'], tools: Tools): Condition {
  const entries = tools.catalogue.filter((entry) => entry.class === keyClass);
  const keys = compilePatterns(entries.flatMap(({ keys = [] }) => keys.map((key) => key.toLowerCase())));
  const domains = entries.flatMap(({ domains = [] }) => domains.map(escapeRegex));
  const lowerCase = `${KEY}.lowerAscii()`;
  const known = any(
    matches(lowerCase, keys, keyLength),
    matchesRegex(lowerCase, `^([^/]*[.])?(${domains.join('|')})(/|$)`, keyLength),
  );
  // `lowerAscii` costs at most as much as the test that follows it.
  return { ...known, cost: 2 * known.cost };
}

/** What the conditions above need to know of the object. */
export function shieldVariables(
  kinds: readonly GuardedKind[],
  places: readonly Place[],
  tools: Tools,
): Variable[] {
  const references = 'object.metadata.?ownerReferences.orValue([])';
  const [usual, job] = places
    .slice(1)
    .map(({ path }) => holdsFieldOutside('e.fieldsV1', harmlessFields(path)));
  const custom = kinds.filter(({ group }) => !isBuiltInGroup(group));
  const ownKey = (map: string, prefix = 'f:'): string =>
    `${mapAt('e.fieldsV1', ['f:metadata', map])}.exists(f,\n  f.contains("/") && (("." + request.kind.group).endsWith("." + f.substring(${prefix.length}).split("/")[0])\n  || f.split("/")[0].endsWith("." + request.kind.group)))`;
  return [
    {
      name: 'groups',
      about: 'The API groups of the object and of its owners, with a dot around each label.',
      cel: cel`
        ([request.kind.group] + ${references}.map(owner, string(owner.apiVersion)))
          .map(group, group != "", "." + group.lowerAscii().findAll("[a-z0-9_-]+").join(".") + ".").join(" ")`,
    },
    {
      name: 'manifest',
      about: "kubectl's copy of the manifest.",
      cel: `string(variables.metadataWritten[?${quote(LAST_APPLIED)}].orValue(""))`,
    },
    {
      name: 'manifestEscapes',
      about: 'Whether it could spell a key with escapes, which a search would miss.',
      cel: `variables.manifest.matches(${quote('\\\\(/|u00(2[d-fD-F]|3[0-9]|[4-7]))')})`,
    },
    {
      name: 'owners',
      about:
        'The managers that hold more than metadata, status and replicas, or that hold an ownerReference.',
      cel: cel`
        variables.entries.map(e, has(e.fieldsV1) && (
          (${job ? `${IS_CRON_JOB}\n? ${job}\n: ${usual}` : (usual ?? '')})
          || ${mapAt('e.fieldsV1', ['f:metadata', 'f:ownerReferences'])}.exists(f, f != "."
            && !${references}.exists(owner, f == 'k:{"uid":"' + owner.uid + '"}'
              && owner.kind == "Application" && owner.apiVersion.startsWith(${quote(`${APPLICATION_GROUP}/`)})))),
          ${MANAGER})`,
    },
    {
      name: 'scalers',
      about: 'The managers that set the replicas.',
      cel: `variables.entries.map(e, ${at('e', ['fieldsV1', ...REPLICAS])}.hasValue(), ${MANAGER})`,
    },
    {
      name: 'controllers',
      about:
        "A custom resource's own controller writes its status, or a key or a finalizer in its API group.",
      cel:
        custom.length === 0
          ? '[]'
          : cel`
            variables.entries.map(e, ${isOfKind(custom).cel}
              && ${not(matches(MANAGER, tools.builtIn.deployerManagers)).cel}
              && has(e.fieldsV1) && ("f:status" in e.fieldsV1
                || ${ownKey('f:annotations')}
                || ${ownKey('f:labels')}
                || ${ownKey('f:finalizers', 'v:"')}),
              ${MANAGER})`,
    },
  ];
}

/** As the function of this name in objects/attribution.ts, unrolled, since CEL has no recursion. */
function holdsFieldOutside(fields: string, paths: readonly (readonly string[])[], depth = 1): string {
  const heads = uniq(paths.flatMap((path) => path.slice(0, 1)));
  const deeper = heads.flatMap((head) => {
    const rests = paths.filter(([first]) => first === head).map((path) => path.slice(1));
    if (rests.some((rest) => rest.length === 0)) return [];
    const heldWhole = head === 'f:metadata' ? '' : `size(under${depth}) == 0 || `;
    return `\n  || f == ${quote(head)} && (${heldWhole}${holdsFieldOutside(`under${depth}`, rests, depth + 1).replaceAll('\n', '\n  ')})`;
  });
  return `${fields}.exists(f, under${depth}, !(f in ${list(['.', ...heads].map(quote))})${deeper.join('')})`;
}
