# What the operator asks of the API server, and nothing else. The benchmarks count it.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
  - {level: Metadata, userGroups: ["system:serviceaccounts:etcd-operator"]}
