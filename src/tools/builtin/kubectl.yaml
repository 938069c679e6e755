name: kubectl
managers: [kubectl, kubectl-*]
# A command line or a browser, and so most likely a person.
interactive: [kubectl*, oc, k9s, Mozilla, dashboard]
manifestCopies: [kubectl.kubernetes.io/last-applied-configuration]
