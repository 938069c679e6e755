name: Terraform
role: deployer
hook: terraform
owns:
  managers: [HashiCorp, Terraform, terraform-provider-kubernetes*]
managers: [Terraform]
note: Typed resources. The provider ignores most `kubernetes.io` keys in an object's own metadata.
reactions:
  default: { annotations: strips, template.annotations: restarts }
