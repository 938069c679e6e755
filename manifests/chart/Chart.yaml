apiVersion: v2
name: annotation-guard
description: Keeps strangers' annotations off the objects that operators own, in one namespace
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [annotations, statefulset, operator, admission-webhook]
annotations:
  licenses: Apache-2.0
