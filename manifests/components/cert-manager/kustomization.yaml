# Has cert-manager issue the webhook's certificate and keep its caBundle. List this after the webhook component.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificates.yaml
patches:
  - patch: |-
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata:
        name: annotation-guard.NAMESPACE
        annotations:
          cert-manager.io/inject-ca-from: NAMESPACE/annotation-guard-tls
