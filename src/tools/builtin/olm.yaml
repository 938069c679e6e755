name: Operator Lifecycle Manager (OLM)
owns:
  references: [ClusterServiceVersion.operators.coreos.com]
  labels: [olm.deployment-spec-hash]
reactions:
  workloads: { annotations: drops, template.annotations: drops }
fixes:
  - kinds: [Deployment]
    operation: declare
    text: >-
      If the key should stay, declare it in the Deployment's entry of the ClusterServiceVersion, or an
      annotation under spec.config.annotations of the Subscription.
catalogue:
  - class: protected
    keys: [olm.*]
    domains: [operatorframework.io]
    removal: the operator is installed again
