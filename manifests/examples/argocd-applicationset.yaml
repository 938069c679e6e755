# One guard in each listed namespace. Change repoURL, the image and the list.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: annotation-guard
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - list:
        elements:
          - { namespace: shop, mode: enforce }
          - { namespace: billing, mode: audit }
  template:
    metadata:
      name: 'annotation-guard-{{ .namespace }}'
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform/annotation-guard.git
        targetRevision: main
        path: manifests/chart
        helm:
          valuesObject:
            image:
              repository: registry.example.com/annotation-guard
            config:
              mode: '{{ .mode }}'
      destination:
        server: https://kubernetes.default.svc
        namespace: '{{ .namespace }}'
      syncPolicy:
        automated: { prune: true, selfHeal: true }
