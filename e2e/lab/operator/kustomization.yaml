# deploy/ as it is, but on the node that no test powers off.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../../deploy]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: etcd-operator, namespace: etcd-operator}
      spec:
        template:
          metadata:
            # deploy.sh fills this in, so that a changed binary, and nothing else, rolls the Pods.
            annotations: {lab.test/binary: BINARY_CHECKSUM}
          spec:
            nodeSelector: {lab.test/system: "true"}
            tolerations: [{key: lab.test/system, effect: NoSchedule}]
            affinity: null
            topologySpreadConstraints: null
