/** Where the commands look without --kinds. */
export const DEFAULT_KINDS = [
  'StatefulSet',
  'Deployment',
  'DaemonSet',
  'CronJob',
  'Service',
  'Ingress',
  'ConfigMap',
  'PersistentVolumeClaim',
  'ServiceAccount',
];

/** With -A, stored objects of these kinds are read too. Deployers prune the first two by mistake. */
export const CLUSTER_KINDS = ['ClusterRoleBinding', 'PersistentVolume', 'CustomResourceDefinition'];
