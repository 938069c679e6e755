# Every field of format version 1. Later releases must open this file, so it never changes.
apiVersion: v1
kind: ConfigMap
metadata:
  name: annotation-guard-state
data:
  version: '1'
  breaker: >-
    [{"object":"StatefulSet.apps/db","key":"a/b","removals":[1800000000000,1800000002000],
    "fight":{"cause":"returns","stance":"hold","holds":1,"until":1800000600000,"writers":["controller"]}}]
  stops: >-
    {"suspension":{"object":"StatefulSet.apps/db","dryRun":true,"resumed":""},
    "unlisted":{"limit":20,"resumed":""},"unlistedObjects":[["StatefulSet.apps/db",1800000000000]]}
  overwritten: '[{"object":"StatefulSet.apps/db","uid":"1","keys":["hash"]}]'
  tags: >-
    [{"setting":"configmaps/pg/operator/data.ignored_annotations","key":"a/b",
    "changedAt":1800000000000,"wrote":"e3b0c44298fc1c14","inForce":false,"resumed":""}]
  preserved: >-
    [{"object":"PersistentVolumeClaim/data-0","uid":"2","values":[["dr.example.com/id","7"]],
    "labels":{"tier":"db"},"finalizers":["dr.example.com/hold"]}]
  journal: >-
    {"dropped":2,"entries":[{"time":"2027-01-15T08:00:00.000Z","action":"removed","object":"StatefulSet.apps/db",
    "uid":"1","resourceVersion":"9","keys":[{"key":"a/b","value":"c","rule":"ab","writers":["controller"]}]}]}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: annotation-guard-control
data:
  version: '1'
  pause: '{"since":"2027-01-15T08:00:00.000Z","until":"2027-01-15T10:00:00.000Z"}'
  resumed: '"7d1c2b98"'
  exemptions: '[{"object":"StatefulSet.apps/db","key":"a/b","since":"2027-01-15T08:00:00.000Z"}]'
