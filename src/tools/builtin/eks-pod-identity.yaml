name: EKS Pod Identity
# Its opt-out would cost the pod its credentials.
writes:
  - keys: [eks.amazonaws.com/pod-identity]
    needed: true
    returns: on each new pod
