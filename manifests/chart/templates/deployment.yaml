{{- include "guard.checkReceivers" . }}
{{- $several := gt (int .Values.replicas) 1 }}
{{- $namespaces := include "guard.namespacesFlag" . }}
{{- /* Adding a namespace replaces the pods, which must not leave the others unguarded meanwhile. */}}
{{- $elects := or $several $namespaces }}
{{- $webhook := .Values.webhook }}
apiVersion: apps/v1
kind: Deployment
{{ include "guard.metadata" (list . "annotation-guard") }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $elects }}
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    {{- else }}
    # Without an election, the old pod must have stored its state before the new one reads it.
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "guard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "guard.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: annotation-guard
      enableServiceLinks: false
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if $several }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "guard.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: guard
          image: {{ include "guard.image" . | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          args:
            - run
            - --config=/etc/annotation-guard/config.yaml
            - --watch-config-map
            - --listen=:8080
            {{- if $elects }}
            - --leader-elect
            {{- end }}
            {{- if $webhook.enabled }}
            - --webhook-listen=:8443
            - --tls-cert=/etc/annotation-guard-tls/tls.crt
            - --tls-key=/etc/annotation-guard-tls/tls.key
            {{- if $webhook.clientCaSecret }}
            - --tls-client-ca=/etc/annotation-guard-client-ca/ca.crt
            {{- end }}
            {{- end }}
            {{- with $namespaces }}
            - {{ quote . }}
            {{- end }}
          {{- $env := list }}
          {{- with include "guard.nodeOptions" . }}
            {{- $env = list (dict "name" "NODE_OPTIONS" "value" .) }}
          {{- end }}
          {{- range .Values.extraEnv }}
            {{- /* The API server refuses to apply two entries of one name. */}}
            {{- if eq .name "NODE_OPTIONS" }}{{ $env = list }}{{ end }}
          {{- end }}
          {{- $env = append $env (dict "name" "ANNOTATION_GUARD_POD_CONFIG" "value" "/etc/annotation-guard/config.yaml") }}
          env:
            {{- concat $env (.Values.extraEnv | default list) | toYaml | nindent 12 }}
          {{- with .Values.receiverSecret }}
          envFrom:
            - secretRef:
                name: {{ quote . }}
          {{- end }}
          ports:
            - name: http
              containerPort: 8080
              protocol: TCP
            {{- if $webhook.enabled }}
            - name: webhook
              containerPort: 8443
              protocol: TCP
            {{- end }}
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
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            # Not on the pod, where containerd refuses a group without a user.
            runAsGroup: {{ dig "runAsGroup" 65532 (.Values.podSecurityContext | default dict) | int64 }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/annotation-guard
              readOnly: true
            {{- if $webhook.enabled }}
            - name: tls
              mountPath: /etc/annotation-guard-tls
              readOnly: true
            {{- if $webhook.clientCaSecret }}
            - name: client-ca
              mountPath: /etc/annotation-guard-client-ca
              readOnly: true
            {{- end }}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: annotation-guard
        {{- if $webhook.enabled }}
        - name: tls
          secret:
            secretName: {{ $webhook.existingSecret | default "annotation-guard-tls" | quote }}
        {{- with $webhook.clientCaSecret }}
        - name: client-ca
          secret:
            secretName: {{ quote . }}
            items:
              - { key: ca.crt, path: ca.crt }
        {{- end }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
