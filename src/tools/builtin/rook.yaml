name: Rook
owns:
  references: [ceph.rook.io]
  labels: [app.kubernetes.io/managed-by=rook-ceph-operator]
reactions:
  workloads: { annotations: drops, template.annotations: drops }
  Service: { annotations: strips }
