name: Terraform
role: deployer
hook: terraform
owns:
  managers: [HashiCorp, Terraform, terraform-provider-kubernetes*]
managers: [Terraform]
# Typed resources. The provider ignores most `kubernetes.io` keys in an object's own metadata.
reactions:
  default: { annotations: strips, template.annotations: restarts }
# The provider leaves the keys under kubernetes.io out of an object's own metadata, but for two prefixes.
exceptions:
  - fields: [annotations, labels]
    keys: ['{app,service.beta}.kubernetes.io/*']
    reaction: strips
  - fields: [annotations, labels]
    keys: [kubernetes.io/*, '*.kubernetes.io/*']
    reaction: keeps
