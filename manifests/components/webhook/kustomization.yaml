# Serves the admission webhook with the certificate in the Secret annotation-guard-tls.
# The overlay must set "namespace", and list ./names under "transformers".
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
  - registration.yaml
  - network-policy.yaml
patches:
  - target:
      kind: Deployment
      name: annotation-guard
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --webhook-listen=:8443
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --tls-cert=/etc/annotation-guard-tls/tls.crt
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --tls-key=/etc/annotation-guard-tls/tls.key
      - op: add
        path: /spec/template/spec/containers/0/ports/-
        value: { name: webhook, containerPort: 8443, protocol: TCP }
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: { name: tls, mountPath: /etc/annotation-guard-tls, readOnly: true }
      - op: add
        path: /spec/template/spec/volumes/-
        value: { name: tls, secret: { secretName: annotation-guard-tls } }
