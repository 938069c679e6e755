name: Helm
role: deployer
# The other deployers leave Helm's marks too.
priority: -2
owns:
  labels: [app.kubernetes.io/managed-by=Helm]
  annotations: [helm.sh/hook]
  managers: [helm, terraform-provider-helm*]
# Helm's library takes the name of the program that it is in, with the provider's version.
managers: [helm, terraform-provider-helm*]
# From Helm 4, an upgrade fails with a conflict after another manager has overwritten a key of the chart.
reactions:
  default: { annotations: keeps, template.annotations: keeps }
fixes:
  - operation: none
    text: >-
      A Helm upgrade keeps an added key, unless it is forced to replace the object. If the chart sets the
      key too, take it out of the chart: Helm 3 sets the value back, and Helm 4 fails with a conflict.
catalogue:
  - class: protected
    keys: [meta.helm.sh/*, helm.sh/*, checksum/*]
    removal: the next upgrade refuses the object, or pods roll
