# Five members in memory. The data lasts as long as a majority of the Pods does.
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdCluster
metadata:
  name: memory
spec:
  replicas: 5
  storage:
    medium: Memory
    size: 1Gi
