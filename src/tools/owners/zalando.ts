import { uniq } from 'es-toolkit';
import { textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import { parseSelector } from '../../objects/selector.ts';
import type { Subject } from '../../objects/subject.ts';
import { shellWord } from '../../text/escape.ts';
import { KEEPS } from './reactions.ts';
import { appendCommand, kubectl, type Target } from './kubectl.ts';
import {
  referenceTo,
  type Case,
  type Profile,
  type ResourceQuery,
  type Setting,
  type ZalandoTarget,
} from './owner.ts';

const GROUP = 'acid.zalan.do';
const CRD_PATH = ['configuration', 'kubernetes', 'ignored_annotations'];
const CONFIG_MAP_PATH = ['data', 'ignored_annotations'];
export const USUAL_TARGET: ZalandoTarget = {
  namespace: 'postgres-operator',
  kind: 'OperatorConfiguration',
  name: 'postgres-operator',
};
// The labels of the operator's Helm chart, and of its plain manifests.
const USUAL_PODS = ['app.kubernetes.io/name=postgres-operator', 'name=postgres-operator'].map(parseSelector);

function listed(configuration: KubeObject): string[] {
  const list = valueAt(configuration, CRD_PATH);
  if (Array.isArray(list)) return list as string[];
  return (textAt(configuration, CONFIG_MAP_PATH) ?? '').split(',').filter(Boolean);
}

export function ignoreList(target: ZalandoTarget): Setting {
  const inConfigMap = target.kind === 'ConfigMap';
  return {
    kind: inConfigMap ? 'configmaps' : 'operatorconfigurations.acid.zalan.do',
    namespace: target.namespace,
    name: target.name,
    path: inConfigMap ? CONFIG_MAP_PATH : CRD_PATH,
    effect: 'ignores',
    readAtStartBy: target.podSelector ? [target.podSelector] : USUAL_PODS,
    entries: (object) => new Map(listed(object).map((key) => [key, ''])),
    adding(object, entries) {
      const keys = uniq([...listed(object), ...entries.keys()]);
      return inConfigMap ? keys.join(',') : keys;
    },
  };
}

function appendToCommaList(target: Target, key: string): string {
  const read = kubectl('get', target, '-o', 'jsonpath={.data.ignored_annotations}');
  const closing = shellWord(`${JSON.stringify(key).slice(1)}}}`);
  const patch = `'{"data":{"ignored_annotations":"'"\${keys:+$keys,}"${closing}`;
  const present = `echo ",$keys," | grep -qF ${shellWord(`,${key},`)}`;
  return `keys=$(${read}) &&\n  { ${present} ||\n  ${kubectl('patch', target, '--type=merge', '-p')} ${patch}; }`;
}

function queryOf({
  kind,
  namespace,
  name,
}: Partial<ZalandoTarget> & Pick<ZalandoTarget, 'kind'>): ResourceQuery {
  return { group: kind === 'ConfigMap' ? '' : GROUP, kind, namespace, name };
}

/** Nothing on an object says which of several operators is its own, so this only rules some out. */
function candidates({ namespace }: Subject, found: readonly KubeObject[]): KubeObject[] {
  const watching = found.filter((configuration) => {
    const watched =
      textAt(configuration, ['configuration', 'kubernetes', 'watched_namespace']) ??
      textAt(configuration, ['data', 'watched_namespace']);
    return !watched || watched === '*' || watched === namespace;
  });
  const beside = watching.filter(({ metadata }) => metadata.namespace === namespace);
  return beside.length > 0 ? beside : watching;
}

/** The configuration that the user named, or else the only one that was found. */
function configurationOf({ subject, targets, resources = [] }: Case): ZalandoTarget | undefined {
  const [found, another] = candidates(subject, resources);
  if (targets.zalando || !found?.metadata.namespace || another) return targets.zalando;
  const { namespace, name } = found.metadata;
  return { kind: found.kind === 'ConfigMap' ? 'ConfigMap' : 'OperatorConfiguration', namespace, name };
}

export const zalando: Profile = {
  id: 'zalando',
  name: "Zalando's Postgres operator",
  runWith: '2.0.1',
  marks: {
    references: [GROUP],
    labels: ['application=spilo', 'application=db-connection-pooler'],
    managers: ['postgres-operator'],
  },
  managers: ['postgres-operator'],
  // Crunchy's binary has the same name.
  identifies: (subject) => (referenceTo(subject, 'postgres-operator.crunchydata.com') ? false : undefined),
  workloads: { annotations: 'recreates', labels: 'keeps', 'template.annotations': 'recreates' },
  kinds: {
    Deployment: { annotations: 'keeps', 'template.annotations': 'restarts', 'template.labels': 'keeps' },
    PodDisruptionBudget: { annotations: 'recreates', labels: 'keeps' },
    Service: { annotations: 'drops', labels: 'keeps' },
    '*': KEEPS,
  },
  note: "It strips the pooler's template from 1.15.0, and recreates a PodDisruptionBudget from 1.13.0. A template label also rolls the pods.",
  // It syncs every 30 minutes, so keeping the key away most of the time avoids most recreations.
  onFight: 'persist',

  reads: (_subject, { zalando: named }) =>
    named
      ? [queryOf(named)]
      : [queryOf({ kind: 'OperatorConfiguration' }), queryOf({ kind: 'ConfigMap', name: USUAL_TARGET.name })],

  exception(subject, { key, label }, resources) {
    const found = label ? [] : candidates(subject, resources);
    return found.length > 0 && found.every((each) => listed(each).includes(key)) ? 'ignores' : undefined;
  },

  remedy(of) {
    const { key, label, location } = of.annotation;
    if (label) {
      if (location === 'metadata') return undefined;
      return {
        text: "No setting makes the operator ignore a label. If it should stay, put it on the postgresql resource and list it in the operator's inherited_labels, which rolls the pods once.",
      };
    }
    const configuration = configurationOf(of);
    const setting = ignoreList(configuration ?? USUAL_TARGET);
    const target = { object: `${setting.kind}/${setting.name}`, namespace: setting.namespace };
    const caveat = configuration
      ? ''
      : ' The command assumes the usual name and namespace of its configuration.';
    return {
      text: `Add the key to the operator's ignored_annotations (1.8.0 and later), then restart the operator.${caveat}`,
      commands:
        setting.path === CRD_PATH ? appendCommand(target, CRD_PATH, key) : appendToCommaList(target, key),
    };
  },

  setting({ targets }, namedExactly) {
    if (!targets.zalando) return '"tag.zalando" does not name the configuration of the operator';
    if (!namedExactly)
      return "Zalando's list applies to all its clusters, so a rule must name the key exactly";
    return ignoreList(targets.zalando);
  },
};
