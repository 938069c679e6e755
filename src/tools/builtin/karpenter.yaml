name: Karpenter
owns:
  references: [NodeClaim.karpenter.sh]
reactions:
  Node: { annotations: keeps }
catalogue:
  - class: load-bearing
    domains: [karpenter.sh]
    removal: a pod or node may be evicted, or drift goes unseen
