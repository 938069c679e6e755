# List this after the webhook component.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - network-policy.yaml
patches:
  # Policies add up, so the webhook's must no longer open the metrics to every pod.
  - target:
      kind: NetworkPolicy
      name: annotation-guard-webhook
    patch: |-
      - op: remove
        path: /spec/ingress/1
