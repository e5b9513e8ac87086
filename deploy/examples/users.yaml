# A cluster with authentication and a NetworkPolicy, and two users of it.
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdCluster
metadata:
  name: shared
spec:
  auth:
    enabled: true
  networkPolicy:
    enabled: true
    clients:
      - podSelector:
          matchLabels: {etcd-client: shared}
    monitoring:
      - namespaceSelector:
          matchLabels: {kubernetes.io/metadata.name: monitoring}
---
# A gRPC client. It mounts the Secret shop-etcd-user.
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdUser
metadata:
  name: shop
spec:
  clusterName: shared
  permissions:
    - {prefix: /shop/, access: ReadWrite}
    - {prefix: /config/, access: Read}
---
# A client of etcd's HTTP gateway, which takes a password.
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdUser
metadata:
  name: apisix
spec:
  clusterName: shared
  credential: Password
  permissions:
    - {prefix: /apisix, access: ReadWrite}
