---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: etcd-operator
  name: etcdusers.etcd-operator.rs
spec:
  group: etcd-operator.rs
  names:
    categories:
    - etcd-operator
    kind: EtcdUser
    plural: etcdusers
    shortNames:
    - etcdu
    singular: etcduser
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .spec.credential
      name: Credential
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.secretName
      name: Secret
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.username
      name: Username
      priority: 1
      type: string
    - jsonPath: .status.certificateExpiresAt
      name: Expires
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          A user of an EtcdCluster that has spec.auth.enabled. Its credentials are in the
          Secret <name>-etcd-user. Deleting it revokes its access.
        properties:
          spec:
            description: Who the user is, and what it may do.
            properties:
              clusterName:
                description: The EtcdCluster, in this namespace, that the user has access to. Immutable.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: "clusterName is the bare name of an EtcdCluster in this namespace: to reach one elsewhere, create the EtcdUser there"
                  rule: self.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
                - message: "clusterName is immutable: create another EtcdUser for the other cluster"
                  rule: self == oldSelf
              credential:
                default: Certificate
                description: >-
                  How the user proves who it is. Certificate is for gRPC clients. Password also
                  works at etcd's HTTP gateway, and comes with a certificate that has no common
                  name, which only opens the connection. Immutable.
                enum:
                - Certificate
                - Password
                type: string
                x-kubernetes-validations:
                - message: "credential is immutable: create another EtcdUser with the other kind, and then delete this one"
                  rule: self == oldSelf
              permissions:
                default: []
                description: >-
                  The keys that the user may read or write. Where prefixes overlap, their access
                  adds up.
                items:
                  description: Access to all keys that start in one way.
                  properties:
                    access:
                      description: Read, Write or ReadWrite. Read covers watches, and Write covers deletes.
                      enum:
                      - Read
                      - Write
                      - ReadWrite
                      type: string
                    prefix:
                      description: >-
                        How the keys start, such as /shop/. Without its last slash, that would also
                        cover /shopping. "" is every key.
                      maxLength: 1024
                      type: string
                  required:
                  - access
                  - prefix
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - prefix
                x-kubernetes-list-type: map
            required:
            - clusterName
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw of the user.
            nullable: true
            properties:
              certificateExpiresAt:
                description: When the certificate in that Secret expires. It is renewed before then.
                format: date-time
                nullable: true
                type: string
              conditions:
                default: []
                description: Ready.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                nullable: true
                type: integer
              secretName:
                description: The Secret that holds the credentials.
                nullable: true
                type: string
              username:
                description: >-
                  The user's name in etcd. That of a Certificate user has a suffix that no
                  earlier EtcdUser of this name had.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: EtcdUser
        type: object
        x-kubernetes-validations:
        - message: "metadata.name cannot be root, which is the operator's own user: choose another name, or use the Secret <cluster>-client"
          rule: self.metadata.name != 'root'
        - message: "metadata.name is too long for a certificate's common name: use at most 51 characters"
          rule: size(self.metadata.name) <= 51
    served: true
    storage: true
    subresources:
      status: {}
