name: Grafana's rollout-operator
# Its opt-out would end safe scale-downs.
writes:
  - keys: [grafana.com/last-downscale]
    needed: true
    returns: at the next scale-down
    changes: true
catalogue:
  - class: load-bearing
    keys: ['grafana.com/{last-downscale,prepare-downscale-*,rollout-*}', rollout-max-unavailable]
    removal: zones scale down too close together, or a paused rollout resumes
