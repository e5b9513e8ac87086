apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: deletion-protection.etcd-operator.rs
  labels: {app.kubernetes.io/name: etcd-operator}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [etcd-operator.rs]
        apiVersions: ["*"]
        resources: [etcdclusters]
        operations: [DELETE]
        scope: "*"
  validations:
    # Deleting a namespace takes the volumes whatever this says, so refusing then would only leave it hanging.
    - expression: >-
        !oldObject.?spec.?deletionProtection.orValue(false) || has(namespaceObject.metadata.deletionTimestamp)
      message: spec.deletionProtection is true; set it to false before deleting this EtcdCluster
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: deletion-protection.etcd-operator.rs
  labels: {app.kubernetes.io/name: etcd-operator}
spec:
  policyName: deletion-protection.etcd-operator.rs
  validationActions: [Deny]
