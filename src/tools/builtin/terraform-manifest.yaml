name: Terraform's kubernetes_manifest
role: deployer
hook: terraform-manifest
priority: 1
# Recognised by the manager `Terraform` with server-side apply.
reactions:
  default: { annotations: keeps, template.annotations: drifts }
