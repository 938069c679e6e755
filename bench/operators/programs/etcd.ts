import { join } from 'node:path';
import { startChild } from '../../../test/support/index.ts';
import { resolveToLoopback } from '../enclosure.ts';
import { POD_ANNOTATIONS } from '../writers.ts';

// The CRD also has metadata for the PodDisruptionBudget, which the operator never reads.
const TEMPLATES = { 'Service/db': 'serviceTemplate', 'Service/db-headless': 'headlessServiceTemplate' };
const podTemplate = (tag) => ({
  spec: { containers: [{ name: 'etcd', image: `example.invalid/etcd:${tag}` }] },
});

export const etcd = {
  id: 'aenix-etcd',
  name: 'Aenix etcd-operator',
  program: 'manager',
  args: ['--metrics-bind-address=0', '--health-probe-bind-address=0', '--disable-webhooks'],
  // It has no period, and answers each event.
  syncSeconds: 4,
  hasNoEntry: true,
  placeOf({ kind, name, field, inTemplate }) {
    const template = inTemplate ? 'podTemplate' : TEMPLATES[`${kind}/${name}`];
    return template && `spec.${template}.metadata.${field.split('.').at(-1)}`;
  },
  // It waits for the members to answer. One etcd on the usual port, not the control plane's, stands for them all.
  prepare: ({ plane, dir }) =>
    void startChild(join(plane.binaries, 'etcd'), [`--data-dir=${join(dir, 'etcd')}`], { stdio: 'ignore' }),
  kind: 'EtcdCluster',
  workload: 'db',
  deploy(ns) {
    resolveToLoopback(`db-0.db-headless.${ns.name}.svc`);
    const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    return ns.create(
      {
        apiVersion: 'etcd.aenix.io/v1alpha1',
        kind: 'EtcdCluster',
        metadata: { name: 'db' },
        spec: {
          replicas: 1,
          podTemplate: { metadata: { annotations: POD_ANNOTATIONS }, ...podTemplate('old') },
          podDisruptionBudgetTemplate: { spec: {} },
          storage: { volumeClaimTemplate: { spec: claim } },
        },
      },
      'deployer',
    );
  },
  scale: { spec: { replicas: 3 } },
  upgrade: { spec: { podTemplate: podTemplate('new') } },
  upgraded: ':new',
};
