name: Rancher's Redeploy
writes:
  - keys: [cattle.io/timestamp]
    managers: [rancher, agent]
    stamp: true
    returns: at the next Redeploy
    onRequest: true
optOut: Next time, delete the pods one at a time instead of using Redeploy.
