# No object names a namespace: kubectl apply -k manifests/base -n NAMESPACE
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service-account.yaml
  - role.yaml
  - applications-role.yaml
  - config.yaml
  - deployment.yaml
