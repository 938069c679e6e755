apiVersion: v2
name: annotation-guard
description: Removes annotations that third-party tools add to operator-managed objects
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [annotations, statefulset, operator, admission-webhook]
annotations:
  licenses: Apache-2.0
