scan:
  exit: 0
  risks: []
  unknown:
    - kind: StatefulSet
      namespace: logins
      name: tokens
      key: backup.example.com/last-seen
      field: annotations
      owner: cache-operator
  findings:
    - kind: StatefulSet
      namespace: logins
      name: tokens
      key: backup.example.com/last-seen
      location: metadata
      writers:
        - backup-agent
      time: 2026-12-26T08:49:30Z
      owner: cache-operator
      verdict: foreign
      action: report
      reason: The main owner did not write it, and no rule or "allow" entry matches.
      reaction: cache-operator may or may not take the key out.
      remedy: "# If nothing needs the key, stop the write at admission with the guard's webhook. An in-house operator can also skip the keys in annotation-guard/ignored-keys."
  notes: []
watch:
  exit: 0
  risks: []
  notes: []
