# Each key of the Secret becomes a variable for urlEnv, secretEnv or tokenEnv. The kubelet reads it, not the guard.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: annotation-guard
      spec:
        template:
          spec:
            containers:
              - name: guard
                envFrom:
                  - secretRef:
                      name: annotation-guard-receivers
