# Every option, for the namespace "shop". Copy this folder, and take out what you do not need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
  - ../../base
images:
  - name: annotation-guard
    newName: registry.example.com/annotation-guard
components:
  - ../../components/high-availability
  - ../../components/receiver-secrets
  - ../../components/monitoring
  - ../../components/webhook
  - ../../components/cert-manager
  - ../../components/network-policy
transformers:
  - ../../components/webhook/names
configMapGenerator:
  - name: annotation-guard
    behavior: replace
    files: [config.yaml]
    options:
      disableNameSuffixHash: true
# config.yaml also guards ConfigMaps, so the Role and the webhook need a rule for them.
patches:
  - target: { kind: Role, name: annotation-guard }
    patch: |-
      - op: add
        path: /rules/1
        value: { apiGroups: [''], resources: [configmaps], verbs: [get, list, watch, patch] }
  - target: { kind: MutatingWebhookConfiguration }
    patch: |-
      - op: add
        path: /webhooks/0/rules/-
        value: { apiGroups: [''], apiVersions: ['*'], operations: [UPDATE], resources: [configmaps, configmaps/status], scope: Namespaced }
