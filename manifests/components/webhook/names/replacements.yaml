apiVersion: builtin
kind: ReplacementTransformer
metadata:
  name: annotation-guard-webhook-names
replacements:
  - source:
      kind: Service
      name: annotation-guard-webhook
      fieldPath: metadata.namespace
    targets:
      - select: { kind: MutatingWebhookConfiguration, labelSelector: app.kubernetes.io/name=annotation-guard }
        fieldPaths:
          - webhooks.0.clientConfig.service.namespace
          - webhooks.0.namespaceSelector.matchLabels.[kubernetes.io/metadata.name]
      - select: { kind: MutatingWebhookConfiguration, labelSelector: app.kubernetes.io/name=annotation-guard }
        fieldPaths:
          - metadata.name
          - webhooks.0.name
        options: { delimiter: '.', index: 1 }
      # The other two match only with the cert-manager component.
      - select:
          kind: MutatingWebhookConfiguration
          labelSelector: app.kubernetes.io/name=annotation-guard
          annotationSelector: cert-manager.io/inject-ca-from
        fieldPaths:
          - metadata.annotations.[cert-manager.io/inject-ca-from]
        options: { delimiter: /, index: 0 }
      - select: { kind: Certificate, name: annotation-guard-tls }
        fieldPaths:
          - spec.dnsNames.0
        options: { delimiter: '.', index: 1 }
