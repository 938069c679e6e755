/** The chart's files that follow from other sources. A packaged chart cannot read outside its folder. */
import { readFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { BUILT_IN_KINDS, whyNotGuardable } from '../src/objects/kinds.ts';

const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url), 'utf8');

const fields = (properties, more) => ({ type: 'object', additionalProperties: false, properties, ...more });
const text = { type: 'string' };
const flag = { type: 'boolean' };
const object = { type: 'object' };
const objects = { type: 'array', items: object };
const named = { type: 'array', items: { ...object, required: ['name'] } };
const texts = { type: 'object', additionalProperties: text };
const labelKey = { type: 'string', pattern: '^[A-Za-z0-9][A-Za-z0-9._/-]*$' };
const labelValue = { type: 'string', pattern: '^[A-Za-z0-9._-]*$' };
const secretName = { type: 'string', pattern: '^([a-z0-9]([a-z0-9.-]*[a-z0-9])?)?$' };

function valuesSchema() {
  const { $schema, ...config } = JSON.parse(read('config/schema.json'));
  return {
    $schema,
    $comment: 'Written by "npm run generate".',
    ...fields({
      // Helm passes these two to a chart that is another's dependency.
      global: object,
      enabled: flag,
      image: fields(
        {
          repository: { type: 'string', minLength: 1 },
          // Helm would print the number 20270131 as 2.0270131e+07.
          tag: text,
          digest: { type: 'string', pattern: '^(sha256:[0-9a-f]{64})?$' },
          pullPolicy: { enum: ['', 'Always', 'IfNotPresent', 'Never'] },
        },
        { required: ['repository'] },
      ),
      imagePullSecrets: named,
      config: { ...config, type: ['object', 'string'] },
      namespaces: {
        type: 'array',
        items: { type: 'string', pattern: '^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$' },
      },
      namespaceSelector: fields({
        matchLabels: { type: 'object', additionalProperties: labelValue },
        matchExpressions: {
          type: 'array',
          items: fields(
            {
              key: labelKey,
              operator: { enum: ['In', 'NotIn', 'Exists', 'DoesNotExist'] },
              values: { type: 'array', items: labelValue },
            },
            { required: ['key', 'operator'] },
          ),
        },
      }),
      receiverSecret: secretName,
      tenant: flag,
      rbac: fields({ create: flag, bindClusterWide: flag }),
      replicas: { type: 'integer', minimum: 0 },
      webhook: fields({
        enabled: flag,
        timeoutSeconds: { type: 'integer', minimum: 1, maximum: 30 },
        certManager: fields({ enabled: flag, issuerRef: fields({ name: text, kind: text, group: text }) }),
        existingSecret: secretName,
        caBundle: text,
        clientCaSecret: secretName,
        from: objects,
      }),
      monitoring: fields({
        serviceMonitor: flag,
        rules: flag,
        runbookUrl: { type: 'string', pattern: '^(https?://[^#{}\\s]+)?$' },
        dashboard: flag,
        labels: texts,
      }),
      networkPolicy: fields({ enabled: flag, metricsFrom: objects, egress: objects }),
      resources: fields({ requests: object, limits: object }),
      extraEnv: named,
      extraVolumes: named,
      extraVolumeMounts: named,
      podLabels: texts,
      podAnnotations: texts,
      podSecurityContext: object,
      priorityClassName: text,
      nodeSelector: texts,
      tolerations: objects,
      affinity: object,
    }),
  };
}

const kinds = () =>
  BUILT_IN_KINDS.map((kind) => ({
    group: kind.group,
    plural: kind.plural,
    names: [kind.kind.toLowerCase(), kind.plural, ...kind.shortNames],
    refusal: whyNotGuardable(kind),
  }));

async function json(value) {
  return format(JSON.stringify(value), {
    ...(await resolveConfig(import.meta.url)),
    parser: 'json',
  });
}

/** By path within the chart. */
export async function chartFiles() {
  return {
    'values.schema.json': await json(valuesSchema()),
    'files/kinds.json': await json(kinds()),
    'files/prometheusrule.yaml': read('manifests/components/monitoring/prometheusrule.yaml'),
    'files/dashboard.json': read('manifests/components/monitoring/dashboard.json'),
  };
}
