name: Kyverno
writes:
  - keys: [policies.kyverno.io/last-applied-patches]
    returns: on each write
    persistent: true
    optOut: >-
      Upgrade Kyverno to 1.11 or later, which no longer writes this key, or add the object to the "exclude"
      of the mutating rule.
  - keys: [kyverno.io/verify-images]
    needed: true
    returns: on each write
    persistent: true
    refusesLoss: true
    changes: true
    optOut: >-
      Make the policy verify the images of Pods only, or exempt this object with a PolicyException. Leave
      the key in place.
catalogue:
  - class: load-bearing
    keys: ['kyverno.io/{verify-images,verify-images-scoped,image-verification-outcomes}']
    removal: the record of verified images is lost
