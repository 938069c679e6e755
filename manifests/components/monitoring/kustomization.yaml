# Needs the Prometheus Operator's CRDs. docs/how-to/alerts.md says how to make your Prometheus select these objects.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
  - servicemonitor.yaml
  - prometheusrule.yaml
configMapGenerator:
  - name: annotation-guard-dashboard
    files:
      - annotation-guard.json=dashboard.json
    options:
      disableNameSuffixHash: true
      labels:
        app.kubernetes.io/name: annotation-guard
        # Grafana's sidecar loads ConfigMaps that carry this label.
        grafana_dashboard: '1'
