name: Knative Serving
owns:
  references: [Revision.serving.knative.dev]
# From 1.21 it keeps template keys. The label `serving.knative.dev/deployment-hash` shows 1.22 or later.
reactions:
  workloads: { annotations: keeps, template.annotations: restarts }
exceptions:
  - labels: [serving.knative.dev/deployment-hash]
    reaction: keeps
fixes:
  - fields: [template.annotations, template.labels]
    text: >-
      Upgrade Knative Serving to 1.21 or later, which keeps the key, or declare it in the Knative Service's
      template.
