name: OpenShift's image trigger
managers: [openshift-controller-manager]
writes:
  - paths: ['*.image']
    needed: true
    returns: at once
    persistent: true
    atOnce: true
optOut: 'Set "paused": true in the entry of image.openshift.io/triggers for that container.'
