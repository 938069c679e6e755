apiVersion: apps/v1
kind: Deployment
metadata:
  name: annotation-guard
  labels:
    app.kubernetes.io/name: annotation-guard
spec:
  replicas: 1
  # Without an election, the old pod must have stored its state before the new one reads it.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: annotation-guard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: annotation-guard
    spec:
      serviceAccountName: annotation-guard
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      # No runAsUser: the image names a user by number, and OpenShift assigns its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: guard
          image: annotation-guard:0.2.0
          args:
            - run
            - --config=/etc/annotation-guard/config.yaml
            - --watch-config-map
            - --listen=:8080
          env:
            # Five eighths of the memory limit. Change the two together.
            - name: NODE_OPTIONS
              value: --max-old-space-size=160
            # For commands under kubectl exec.
            - name: ANNOTATION_GUARD_POD_CONFIG
              value: /etc/annotation-guard/config.yaml
          ports:
            - name: http
              containerPort: 8080
              protocol: TCP
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          # No CPU limit: throttling would delay removals, and the writes that the webhook reviews.
          resources:
            requests:
              cpu: 25m
              memory: 128Mi
            limits:
              memory: 256Mi
          securityContext:
            # Not on the pod, where containerd refuses a group without a user.
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/annotation-guard
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: annotation-guard
