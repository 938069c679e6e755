# Each rule covers the guards of every namespace that the Prometheus scrapes.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: annotation-guard
  labels:
    app.kubernetes.io/name: annotation-guard
spec:
  groups:
    # Problems that a guard may be unable to report itself.
    - name: annotation-guard.health
      rules:
        - alert: AnnotationGuardDown
          # A shared guard's namespaces are those that it had at its last scrape, unless another guard has them now.
          # Any other guard has the namespace of its pods.
          expr: |-
            (
              max by (namespace, home) (max_over_time(annotation_guard_guarded_timestamp_seconds{home!=""}[6h]))
              > on (home) group_left ()
              max by (home) (max_over_time(annotation_guard_guarded_timestamp_seconds{home!=""}[6h])) - 30
              unless on (home) label_replace(up{job="annotation-guard"} == 1, "home", "$1", "namespace", "(.*)")
              unless on (namespace) annotation_guard_guarded_timestamp_seconds
            ) or (
              group by (namespace) (max_over_time(up{job="annotation-guard"}[6h]))
              unless on (namespace) up{job="annotation-guard"} == 1
              unless on (namespace) label_replace(
                group by (home) (max_over_time(annotation_guard_guarded_timestamp_seconds{home!=""}[6h])),
                "namespace", "$1", "home", "(.*)"
              )
            )
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: Prometheus cannot scrape any replica of the guard.
            description: >-
              Nothing guards {{ $labels.namespace }}. Look at the pods of its guard: kubectl describe pods -n
              {{ or $labels.home $labels.namespace }} -l app.kubernetes.io/name=annotation-guard
            runbook: docs/runbooks.md#annotationguarddown
        - alert: AnnotationGuardNoLeader
          expr: max by (namespace) (annotation_guard_leader) == 0
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No replica of the guard holds the Lease.
            description: >-
              The guard in {{ $labels.namespace }} runs, but removes nothing. For the cause: kubectl logs -n
              {{ $labels.namespace }} -l app.kubernetes.io/name=annotation-guard --tail=50
            runbook: docs/runbooks.md#annotationguardnoleader
        - alert: AnnotationGuardBacklog
          expr: max by (namespace) (annotation_guard_queue_depth) > 100
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: The work queue of the guard is backed up.
            description: >-
              More than 100 objects in {{ $labels.namespace }} have been queued for 15 minutes, so removals
              are late. Check the latency of the API server and the CPU of the guard.
            runbook: docs/runbooks.md#annotationguardbacklog
        - alert: AnnotationGuardDeliveryFailing
          expr: |-
            sum by (namespace, receiver) (increase(annotation_guard_alert_deliveries_total{result="retry"}[10m])) > 0
            unless sum by (namespace, receiver) (increase(annotation_guard_alert_deliveries_total{result="delivered"}[10m])) > 0
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: The guard cannot deliver alerts to a receiver.
            description: >-
              The guard in {{ $labels.namespace }} keeps trying {{ $labels.receiver }}. Run
              "annotation-guard test-alert" in its pod.
            runbook: docs/runbooks.md#annotationguarddeliveryfailing
        - alert: AnnotationGuardAlertsDropped
          # increase() misses what was dropped before the first scrape.
          expr: |-
            sum by (namespace, receiver) (increase(annotation_guard_alerts_dropped_total[15m])) > 0
            or sum by (namespace, receiver) (
              annotation_guard_alerts_dropped_total unless max_over_time(annotation_guard_alerts_dropped_total[1h] offset 15m)
            ) > 0
          labels: { severity: warning }
          annotations:
            summary: Alerts were lost.
            description: >-
              The receiver {{ $labels.receiver }} refused alerts from {{ $labels.namespace }}, or its queue
              was full. The log of the guard has each of them.
            runbook: docs/runbooks.md#annotationguardalertsdropped
        - alert: AnnotationGuardAdmissionErrors
          expr: sum by (namespace, home) (increase(annotation_guard_admissions_total{result="error"}[10m])) > 0
          labels: { severity: warning }
          annotations:
            summary: The webhook failed to review a write.
            description: >-
              Writes in {{ $labels.namespace }} went through unchanged. For the cause: kubectl logs -n
              {{ or $labels.home $labels.namespace }} -l app.kubernetes.io/name=annotation-guard --tail=50
            runbook: docs/runbooks.md#annotationguardadmissionerrors
        - alert: AnnotationGuardCertificateExpiring
          expr: min by (namespace) (annotation_guard_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: The certificate of the webhook has less than a week left.
            description: >-
              Once it has expired, the API server skips the webhook in {{ $labels.namespace }} and stores
              keys that it would have stopped. Renew the certificate.
            runbook: docs/runbooks.md#annotationguardcertificateexpiring
    # The guard sends these names to Alertmanager too, for each object, so one silence covers both.
    - name: annotation-guard.conditions
      rules:
        - alert: AnnotationGuardBlind
          expr: max by (namespace, home) (annotation_guard_conditions{type="blind"}) > 0
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: The guard cannot read something that it depends on.
            description: >-
              The guard in {{ $labels.namespace }} skips the work that needs it. For the cause:
              kubectl logs -n {{ or $labels.home $labels.namespace }} -l app.kubernetes.io/name=annotation-guard --tail=50
            runbook: docs/runbooks.md#annotationguardblind
        - alert: AnnotationGuardSuspended
          expr: max by (namespace, home) (annotation_guard_conditions{type="suspended"}) > 0
          labels: { severity: critical }
          annotations:
            summary: The guard has stopped all patches.
            description: >-
              A patch by the guard changed the spec of a StatefulSet in {{ $labels.namespace }}, so a
              mutating webhook or policy changes its patches. Exempt the guard from that, then run:
              annotation-guard resume -n {{ $labels.namespace }}
            runbook: docs/runbooks.md#annotationguardsuspended
        - alert: AnnotationGuardUnguarded
          expr: max by (namespace, home) (annotation_guard_conditions{type="unguarded"}) > 0
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: A shared guard has left a namespace, and no other guard runs there.
            description: >-
              Nothing guards {{ $labels.namespace }}, because it has the ConfigMap annotation-guard and no
              guard of its own. For the next step: annotation-guard status -n {{ $labels.namespace }}
            runbook: docs/runbooks.md#annotationguardunguarded
        - alert: AnnotationGuardWebhookBypassed
          expr: max by (namespace, home) (annotation_guard_conditions{type="webhook-bypassed"}) > 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: The API server does not reach the webhook.
            description: >-
              Writes in {{ $labels.namespace }} are stored unreviewed, so an owner may see a key before the
              guard removes it. Check the caBundle of the registration, and the firewall of the control plane.
            runbook: docs/runbooks.md#annotationguardwebhookbypassed
        - alert: AnnotationGuardFight
          expr: max by (namespace, home) (annotation_guard_conditions{type="fight"}) > 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: A writer keeps putting back what the guard removes.
            description: >-
              For the objects, the writer and the lasting fix: annotation-guard scan -n
              {{ $labels.namespace }} --installed
            runbook: docs/runbooks.md#annotationguardfight
        - alert: AnnotationGuardPolluted
          expr: max by (namespace, home) (annotation_guard_conditions{type="polluted"}) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: Keys that match a rule have not been removed.
            description: >-
              For the objects and the reason: annotation-guard scan -n {{ $labels.namespace }} --installed
            runbook: docs/runbooks.md#annotationguardpolluted
        - alert: AnnotationGuardConflict
          expr: max by (namespace, home) (annotation_guard_conditions{type="conflict"}) > 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: Two other tools fight over an annotation.
            description: >-
              The guard is not one of them. For the objects and the tools: kubectl logs -n
              {{ or $labels.home $labels.namespace }} -l app.kubernetes.io/name=annotation-guard --tail=-1 | grep conflict
            runbook: docs/runbooks.md#annotationguardconflict
        - alert: AnnotationGuardLost
          expr: max by (namespace, home) (annotation_guard_conditions{type="lost"}) > 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: A preserved key is gone, and was not restored.
            description: >-
              For the objects and the keys: kubectl logs -n {{ or $labels.home $labels.namespace }} -l
              app.kubernetes.io/name=annotation-guard --tail=-1 | grep lost
            runbook: docs/runbooks.md#annotationguardlost
        - alert: AnnotationGuardTagPending
          expr: max by (namespace, home) (annotation_guard_conditions{type="tag-pending"}) > 0
          for: 1h
          labels: { severity: warning }
          annotations:
            summary: An operator has not read its new ignore list.
            description: >-
              The guard in {{ $labels.namespace }} keeps removing the keys until the operator restarts.
              Restart it.
            runbook: docs/runbooks.md#annotationguardtagpending
        - alert: AnnotationGuardTagFailed
          expr: max by (namespace, home) (annotation_guard_conditions{type="tag-failed"}) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: The guard cannot tell an owner to ignore a key.
            description: >-
              For the objects and the reason: kubectl logs -n {{ or $labels.home $labels.namespace }} -l
              app.kubernetes.io/name=annotation-guard --tail=-1 | grep tag-failed
            runbook: docs/runbooks.md#annotationguardtagfailed
        - alert: AnnotationGuardPatchFailed
          expr: max by (namespace, home) (annotation_guard_conditions{type="patch-failed"}) > 0
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: The API server refuses patches by the guard.
            description: >-
              For the objects and the error: kubectl logs -n {{ or $labels.home $labels.namespace }} -l
              app.kubernetes.io/name=annotation-guard --tail=-1 | grep patch-
            runbook: docs/runbooks.md#annotationguardpatchfailed
        - alert: AnnotationGuardUnlistedStopped
          expr: max by (namespace, home) (annotation_guard_conditions{type="unlisted-stopped"}) > 0
          labels: { severity: warning }
          annotations:
            summary: Removals of unlisted keys have stopped at their limit.
            description: >-
              Check for keys that should have stayed: annotation-guard history -n {{ $labels.namespace }}
            runbook: docs/runbooks.md#annotationguardunlistedstopped
        - alert: AnnotationGuardConfigRefused
          expr: max by (namespace, home) (annotation_guard_conditions{type="config-refused"}) > 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: The guard has refused its new configuration, or a team's allowlist.
            description: >-
              It keeps its last valid configuration, but would fail to restart. An invalid allowlist, or a
              restart on an emptied configuration, means audit mode instead. For the cause:
              kubectl logs -n {{ or $labels.home $labels.namespace }} -l app.kubernetes.io/name=annotation-guard
              --tail=50
            runbook: docs/runbooks.md#annotationguardconfigrefused
        - alert: AnnotationGuardStateUnsaved
          expr: max by (namespace, home) (annotation_guard_conditions{type="state-unsaved"}) > 0
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: The guard cannot store its state.
            description: >-
              Removals wait while their values cannot be stored. For the cause: kubectl logs -n
              {{ or $labels.home $labels.namespace }} -l app.kubernetes.io/name=annotation-guard --tail=50
            runbook: docs/runbooks.md#annotationguardstateunsaved
        - alert: AnnotationGuardOverLimit
          expr: max by (namespace, home) (annotation_guard_conditions{type="over-limit"}) > 0
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: The guard leaves objects alone, because they are past a limit.
            description: >-
              Their keys stay. For the objects and the limit: kubectl logs -n
              {{ or $labels.home $labels.namespace }} -l app.kubernetes.io/name=annotation-guard --tail=50
            runbook: docs/runbooks.md#annotationguardoverlimit
        - alert: AnnotationGuardPaused
          expr: max by (namespace, home) (annotation_guard_conditions{type="paused"}) > 0
          for: 1d
          labels: { severity: info }
          annotations:
            summary: The guard has been paused for a day.
            description: >-
              To end the pause: annotation-guard resume -n {{ $labels.namespace }}
            runbook: docs/runbooks.md#annotationguardpaused
