# Guards the namespaces that have a label. Each needs the binding that the end of rbac.yaml shows.
# After a change here or in the configuration, write the Roles again:
#   annotation-guard rbac -n platform -c CONFIG --namespace-selector=annotation-guard=on > rbac.yaml
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../home
  - rbac.yaml
patches:
  - target: { kind: Deployment }
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --namespace-selector=annotation-guard=on
  # The same flag, so that an old pod does not enforce a new configuration in a namespace that you drop.
  - target: { kind: ConfigMap, name: annotation-guard }
    patch: |-
      - op: add
        path: /metadata/annotations/annotation-guard~1namespaces
        value: --namespace-selector=annotation-guard=on
  - target: { kind: MutatingWebhookConfiguration }
    patch: |-
      - op: replace
        path: /webhooks/0/namespaceSelector
        value: { matchLabels: { annotation-guard: 'on' } }
