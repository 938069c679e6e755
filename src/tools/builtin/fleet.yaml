name: Fleet
role: deployer
hook: fleet
priority: 1
owns:
  annotations: [objectset.rio.cattle.io/id]
managers: [fleetagent, fleet-agent]
# It drops a Namespace's keys only with `namespaceLabels` or `namespaceAnnotations`.
reactions:
  Namespace: { annotations: drops }
  default: { annotations: keeps, template.annotations: keeps }
fixes:
  - kinds: [Namespace]
    fields: [annotations]
    text: Declare the key under namespaceAnnotations in fleet.yaml.
  - kinds: [Namespace]
    fields: [labels]
    text: Declare the key under namespaceLabels in fleet.yaml.
writes:
  - keys: ['objectset.rio.cattle.io/{id,hash}']
    needed: true
    returns: at the next deploy
catalogue:
  - class: protected
    keys: [objectset.rio.cattle.io/*]
    removal: the object is no longer tracked
manifestCopies: [objectset.rio.cattle.io/applied]
