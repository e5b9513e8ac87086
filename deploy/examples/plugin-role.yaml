# What `kubectl etcd` needs in the namespace of a cluster named demo. Bind it to that cluster's administrators.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubectl-etcd
rules:
  # To look.
  - apiGroups: [etcd-operator.rs]
    resources: [etcdclusters, etcdmembers]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims, configmaps, events]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  # To ask etcd.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [demo-client, demo-jwt, demo-login]
    verbs: [get]
  # For `member`.
  - apiGroups: [etcd-operator.rs]
    resources: [etcdmembers]
    verbs: [patch, delete]
  # For `snapshot`. Its create reaches every cluster in the namespace, as the right to create Pods would.
  # Reading a volume also takes the right to create, get and delete Pods, and a bucket takes its Secrets.
  - apiGroups: [etcd-operator.rs]
    resources: [etcdsnapshots]
    verbs: [get, list, create]
  - apiGroups: [etcd-operator.rs]
    resources: [etcdsnapshotschedules]
    verbs: [list]
  # For `recover`, which may lose writes. Its dry run needs the same.
  - apiGroups: [etcd-operator.rs]
    resources: [etcdrecoveries]
    verbs: [get, list, create, delete]
  # For `ctl`.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  # For `report`.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
  - apiGroups: [etcd-operator.rs]
    resources: [etcdusers]
    verbs: [list]
  # For `adopt`, which also reads the Secrets that its manifest names. It takes the right to create even for a dry run.
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  - apiGroups: [etcd-operator.rs]
    resources: [etcdclusters]
    verbs: [create]
