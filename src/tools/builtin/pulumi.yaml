name: Pulumi
role: deployer
hook: pulumi
priority: -1
owns:
  labels: [app.kubernetes.io/managed-by=pulumi]
  managers: [pulumi-kubernetes*]
managers: [pulumi-kubernetes*]
reactions:
  default: { annotations: keeps, template.annotations: keeps }
