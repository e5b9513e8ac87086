# These join Kubernetes' own roles view, edit and admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: etcd-operator-view
  labels:
    app.kubernetes.io/name: etcd-operator
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [etcd-operator.rs]
    resources: [etcdclusters, etcdmembers, etcdrecoveries, etcdsnapshots, etcdsnapshotschedules, etcdusers]
    verbs: [get, list, watch]
  - apiGroups: [etcd-operator.rs]
    resources: [etcdclusters/scale]
    verbs: [get]
---
# What the operator makes from these stays in their namespace, where edit may make Pods and read Secrets anyway.
# Nobody but the operator writes a status, or makes a member.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: etcd-operator-edit
  labels:
    app.kubernetes.io/name: etcd-operator
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [etcd-operator.rs]
    resources: [etcdclusters, etcdrecoveries, etcdsnapshots, etcdsnapshotschedules, etcdusers]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [etcd-operator.rs]
    resources: [etcdclusters/scale]
    verbs: [update, patch]
  - apiGroups: [etcd-operator.rs]
    resources: [etcdmembers]
    verbs: [update, patch, delete]
