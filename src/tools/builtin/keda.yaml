name: KEDA
hook: keda
owns:
  references: [ScaledObject.keda.sh]
# It only drops an annotation if the ScaledObject has annotations of its own, and before 2.13.0.
reactions:
  HorizontalPodAutoscaler: { annotations: strips, labels: drops }
copyFilter: >-
  List the label in the annotation scaledobject.keda.sh/hpa-excluded-labels of the ScaledObject (KEDA 2.18
  and later).
writes:
  - keys: [scaledobject.keda.sh/name]
    managers: [keda]
    needed: true
    returns: at once
    persistent: true
    atOnce: true
catalogue:
  - class: load-bearing
    keys: [autoscaling.keda.sh/*]
    removal: paused scaling resumes
  - class: load-bearing
    keys: [scaledobject.keda.sh/name]
    removal: the object loses its tie to the ScaledObject
