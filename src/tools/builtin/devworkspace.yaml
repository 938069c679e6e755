name: the DevWorkspace operator
owns:
  references: [workspace.devfile.io]
  labels: [controller.devfile.io/devworkspace_id]
reactions:
  workloads: { annotations: drops, template.annotations: restarts }
