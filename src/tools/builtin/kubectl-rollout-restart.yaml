name: kubectl rollout restart
writes:
  - keys: [kubectl.kubernetes.io/restartedAt]
    managers: [kubectl-rollout]
    stamp: true
    returns: at the next restart
    onRequest: true
optOut: Next time, use the owner's own way to restart, or delete the pods one at a time.
