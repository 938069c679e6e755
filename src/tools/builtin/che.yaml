name: the Eclipse Che operator
owns:
  references: [org.eclipse.che]
reactions:
  workloads: { annotations: drops, template.annotations: restarts }
  Ingress: { annotations: drops, labels: recreates }
  Route: { annotations: drops, labels: recreates }
