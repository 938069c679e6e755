# Kustomize runs a component before the overlay's "namespace" applies, and a transformer after it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - replacements.yaml
