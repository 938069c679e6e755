scan:
  exit: 0
  risks:
    - kind: Deployment
      namespace: checkout
      name: payments
      key: cloudwatch.aws.amazon.com/auto-annotate-dotnet
      field: template.annotations
      effect: drift
      basis: known
      tool: CloudWatch
      owner: Terraform
      reason: CloudWatch's admission webhook put this annotation in the pod template. Terraform shows it as a difference for ever, since the webhook adds it to each write.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: cloudwatch.aws.amazon.com/auto-annotate-java
      field: template.annotations
      effect: drift
      basis: known
      tool: CloudWatch
      owner: Terraform
      reason: CloudWatch's admission webhook put this annotation in the pod template. Terraform shows it as a difference for ever, since the webhook adds it to each write.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: cloudwatch.aws.amazon.com/auto-annotate-nodejs
      field: template.annotations
      effect: drift
      basis: known
      tool: CloudWatch
      owner: Terraform
      reason: CloudWatch's admission webhook put this annotation in the pod template. Terraform shows it as a difference for ever, since the webhook adds it to each write.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: cloudwatch.aws.amazon.com/auto-annotate-python
      field: template.annotations
      effect: drift
      basis: known
      tool: CloudWatch
      owner: Terraform
      reason: CloudWatch's admission webhook put this annotation in the pod template. Terraform shows it as a difference for ever, since the webhook adds it to each write.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: instrumentation.opentelemetry.io/inject-dotnet
      field: template.annotations
      effect: drift
      basis: known
      tool: CloudWatch
      owner: Terraform
      reason: CloudWatch's admission webhook put this annotation in the pod template. Terraform shows it as a difference for ever, since the webhook adds it to each write.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: instrumentation.opentelemetry.io/inject-java
      field: template.annotations
      effect: drift
      basis: known
      tool: CloudWatch
      owner: Terraform
      reason: CloudWatch's admission webhook put this annotation in the pod template. Terraform shows it as a difference for ever, since the webhook adds it to each write.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: instrumentation.opentelemetry.io/inject-nodejs
      field: template.annotations
      effect: drift
      basis: known
      tool: CloudWatch
      owner: Terraform
      reason: CloudWatch's admission webhook put this annotation in the pod template. Terraform shows it as a difference for ever, since the webhook adds it to each write.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: instrumentation.opentelemetry.io/inject-python
      field: template.annotations
      effect: drift
      basis: known
      tool: CloudWatch
      owner: Terraform
      reason: CloudWatch's admission webhook put this annotation in the pod template. Terraform shows it as a difference for ever, since the webhook adds it to each write.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
  unknown: []
  findings:
    - kind: Deployment
      namespace: checkout
      name: payments
      key: deployment.kubernetes.io/revision
      location: metadata
      writers:
        - kube-controller-manager
      tool: Kubernetes
      time: 2026-12-26T08:43:11Z
      owner: terraform
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
    - kind: Deployment
      namespace: checkout
      name: payments
      key: cloudwatch.aws.amazon.com/auto-annotate-dotnet
      location: template
      writers: []
      tool: CloudWatch
      owner: terraform
      verdict: load-bearing
      action: none
      reason: It belongs to CloudWatch. Without it, telemetry stops, or an opt-out is lost.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: cloudwatch.aws.amazon.com/auto-annotate-java
      location: template
      writers: []
      tool: CloudWatch
      owner: terraform
      verdict: load-bearing
      action: none
      reason: It belongs to CloudWatch. Without it, telemetry stops, or an opt-out is lost.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: cloudwatch.aws.amazon.com/auto-annotate-nodejs
      location: template
      writers: []
      tool: CloudWatch
      owner: terraform
      verdict: load-bearing
      action: none
      reason: It belongs to CloudWatch. Without it, telemetry stops, or an opt-out is lost.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: cloudwatch.aws.amazon.com/auto-annotate-python
      location: template
      writers: []
      tool: CloudWatch
      owner: terraform
      verdict: load-bearing
      action: none
      reason: It belongs to CloudWatch. Without it, telemetry stops, or an opt-out is lost.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: cluster-autoscaler.kubernetes.io/safe-to-evict
      location: template
      writers:
        - HashiCorp
      tool: Terraform
      time: 2026-12-26T08:43:11Z
      owner: terraform
      verdict: protected
      action: none
      reason: It belongs to Kubernetes, and no setting removes it.
    - kind: Deployment
      namespace: checkout
      name: payments
      key: instrumentation.opentelemetry.io/inject-dotnet
      location: template
      writers: []
      tool: CloudWatch
      owner: terraform
      verdict: load-bearing
      action: none
      reason: It belongs to OpenTelemetry. Without it, telemetry stops, or an opt-out is lost.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: instrumentation.opentelemetry.io/inject-java
      location: template
      writers: []
      tool: CloudWatch
      owner: terraform
      verdict: load-bearing
      action: none
      reason: It belongs to OpenTelemetry. Without it, telemetry stops, or an opt-out is lost.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: instrumentation.opentelemetry.io/inject-nodejs
      location: template
      writers: []
      tool: CloudWatch
      owner: terraform
      verdict: load-bearing
      action: none
      reason: It belongs to OpenTelemetry. Without it, telemetry stops, or an opt-out is lost.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
    - kind: Deployment
      namespace: checkout
      name: payments
      key: instrumentation.opentelemetry.io/inject-python
      location: template
      writers: []
      tool: CloudWatch
      owner: terraform
      verdict: load-bearing
      action: none
      reason: It belongs to OpenTelemetry. Without it, telemetry stops, or an opt-out is lost.
      remedy: |-
        # In the CloudWatch operator's --auto-monitor-config, list this workload under exclude for each language, or set monitorAllServices: false. That ends its automatic instrumentation.
        # Add the key to the resource's lifecycle.ignore_changes.
        # lifecycle {
        #   ignore_changes = [
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-java"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["cloudwatch.aws.amazon.com/auto-annotate-python"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-dotnet"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-java"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-nodejs"],
        #     spec[0].template[0].metadata[0].annotations["instrumentation.opentelemetry.io/inject-python"],
        #   ]
        # }
  notes: []
