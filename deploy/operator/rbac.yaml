apiVersion: v1
kind: ServiceAccount
metadata:
  name: etcd-operator
  namespace: etcd-operator
  labels: {app.kubernetes.io/name: etcd-operator}
---
# What it does in the namespaces of its clusters. For listed namespaces, the chart binds this in each of them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: etcd-operator
  labels: {app.kubernetes.io/name: etcd-operator}
rules:
  - apiGroups: [etcd-operator.rs]
    resources: [etcdclusters, etcdusers]
    verbs: [get, list, watch, patch]
  - apiGroups: [etcd-operator.rs]
    resources: [etcdmembers]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [etcd-operator.rs]
    resources: [etcdclusters/status, etcdmembers/status, etcdusers/status]
    verbs: [patch]
  # Where OwnerReferencesPermissionEnforcement is on, blockOwnerDeletion takes this.
  - apiGroups: [etcd-operator.rs]
    resources: [etcdclusters/finalizers]
    verbs: [update]
  # That same plugin asks for delete on any object whose owner references change.
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims, configmaps, secrets, services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
  # It creates one only under selfHeal.recoverQuorumAfter.
  - apiGroups: [etcd-operator.rs]
    resources: [etcdrecoveries]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [etcd-operator.rs]
    resources: [etcdrecoveries/status]
    verbs: [patch]
  # Backups.
  - apiGroups: [etcd-operator.rs]
    resources: [etcdsnapshotschedules]
    verbs: [list, watch]
  - apiGroups: [etcd-operator.rs]
    resources: [etcdsnapshots]
    verbs: [list, watch, create, delete]
  - apiGroups: [etcd-operator.rs]
    resources: [etcdsnapshots/status, etcdsnapshotschedules/status]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, create, patch]
  # For clusters whose TLS mode is CertManager.
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [get, create, patch, delete]
  # The readiness gate, and the correction of a Memory member's resources.
  - apiGroups: [""]
    resources: [pods/status, pods/resize]
    verbs: [patch]
  # The diagnosis reads etcd's last words.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # A member starts only once its DNS name is published.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: etcd-operator
  labels: {app.kubernetes.io/name: etcd-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: etcd-operator}
subjects:
  - {kind: ServiceAccount, name: etcd-operator, namespace: etcd-operator}
---
# What it reads that is in no namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: etcd-operator-cluster-scope
  labels: {app.kubernetes.io/name: etcd-operator}
rules:
  # A volume's node affinity says whether its member can follow it off a drained node.
  - apiGroups: [""]
    resources: [nodes, persistentvolumes]
    verbs: [list, watch]
  # Members that are deleted along with their CRD must not be taken out of etcd.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [etcdmembers.etcd-operator.rs]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: etcd-operator-cluster-scope
  labels: {app.kubernetes.io/name: etcd-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: etcd-operator-cluster-scope}
subjects:
  - {kind: ServiceAccount, name: etcd-operator, namespace: etcd-operator}
---
# What it does in its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: etcd-operator-leader-election
  namespace: etcd-operator
  labels: {app.kubernetes.io/name: etcd-operator}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [etcd-operator]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [etcd-operator-brakes]
    verbs: [list, watch]
  # Its Jobs run the image of its own Pod.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: etcd-operator-leader-election
  namespace: etcd-operator
  labels: {app.kubernetes.io/name: etcd-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: etcd-operator-leader-election}
subjects:
  - {kind: ServiceAccount, name: etcd-operator, namespace: etcd-operator}
