# Three members on the default storage class, with mutual TLS on both ports.
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdCluster
metadata:
  name: demo
spec: {}
