name: kAppNav
managers: [controller]
writes:
  - keys: [kappnav.status.*]
    returns: in 2 s
    changes: true
    persistent: true
optOut: >-
  Upgrade kAppNav to 0.8.0 or later, which writes only to members of an Application, or list only the wanted
  namespaces under app-namespaces in its ConfigMap kappnav-config. If it is already that version, an
  Application of another namespace selects this object: add that namespace to "applicationNamespaces" in the
  guard's configuration.
catalogue:
  - class: load-bearing
    keys:
      [
        kappnav.app.auto-create*,
        'kappnav.{subkind,component.namespaces,application.hidden,actions.on.conflict}',
      ]
    removal: grouping and menus break
  - class: informational
    keys: ['kappnav.status.{value,flyover,flyover.nls}']
    removal: kAppNav before 0.8.0 puts it back in 2 s
