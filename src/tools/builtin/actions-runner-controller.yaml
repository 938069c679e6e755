name: actions-runner-controller
hook: actions-runner-controller
owns:
  references: [actions.github.com]
  labels: [actions.github.com/scale-set-name]
# It recreates a listener only after 0.14.2.
reactions:
  AutoscalingListener: { annotations: recreates }
  default: { annotations: keeps, template.annotations: keeps }
copyFilter: Add the label's prefix to flags.excludeLabelPropagationPrefixes in the controller's chart.
catalogue:
  - class: protected
    keys: [actions.github.com/*, actions-runner/*]
    removal: runners or listeners are made again
