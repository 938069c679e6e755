name: a pod network
catalogue:
  - class: protected
    keys: [k8s.ovn.org/*, cni.projectcalico.org/*, vpc.amazonaws.com/*]
    removal: the record of the pod's address is lost
