import { textAt, valueAt } from '../../objects/objects.ts';
import { owningResource } from '../fixes.ts';
import type { Hook } from '../hook.ts';
import { argoCd } from './argocd.ts';
import { fleet, kapp, pulumi, terraform, terraformManifest } from './deployers.ts';
import { fluxHelm, fluxKustomize } from './flux.ts';
import { perconaMongoDb, perconaXtraDb } from './percona.ts';
import { strimzi } from './strimzi.ts';
import { zalando } from './zalando.ts';

export const HOOKS: Readonly<Record<string, Hook>> = {
  'actions-runner-controller': {
    identifies: ({ type }) =>
      (type.kind === 'AutoscalingListener' && type.group === 'actions.github.com') || undefined,
  },
  argocd: argoCd,
  fleet,
  'flux-helm': fluxHelm,
  'flux-kustomize': fluxKustomize,
  kapp,
  keda: {
    reads: owningResource,
    exception: (_subject, _key, [resource]) =>
      valueAt(resource, ['metadata', 'annotations']) ? 'drops' : undefined,
  },
  mariadb: {
    reads: owningResource,
    exception: (_subject, _key, [resource]) =>
      textAt(resource, ['spec', 'updateStrategy', 'type']) === 'Never' ? 'keeps' : undefined,
  },
  'percona-mongodb': perconaMongoDb,
  'percona-xtradb': perconaXtraDb,
  pulumi,
  strimzi,
  terraform,
  'terraform-manifest': terraformManifest,
  zalando,
};
