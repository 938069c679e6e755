# Two replicas: the one that holds the Lease writes, and both answer the webhook.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - disruption-budget.yaml
patches:
  - target:
      kind: Deployment
      name: annotation-guard
    patch: |-
      - op: replace
        path: /spec/replicas
        value: 2
      - op: replace
        path: /spec/strategy
        value:
          type: RollingUpdate
          rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --leader-elect
      - op: add
        path: /spec/template/spec/topologySpreadConstraints
        value:
          - maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: ScheduleAnyway
            labelSelector:
              matchLabels:
                app.kubernetes.io/name: annotation-guard
