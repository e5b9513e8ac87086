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
  name: etcdrecoveries.etcd-operator.rs
spec:
  group: etcd-operator.rs
  names:
    categories:
    - etcd-operator
    kind: EtcdRecovery
    plural: etcdrecoveries
    shortNames:
    - etcdrec
    singular: etcdrecovery
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.source
      name: Source
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.revision
      name: Revision
      priority: 1
      type: integer
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          Rebuilds an EtcdCluster that has lost its quorum, once, behind the same Service
          and credentials. Acknowledged writes may be lost. Deleting it before the new
          cluster has taken over calls it off.
        properties:
          spec:
            description: >-
              Which cluster to rebuild, and from what. With neither member nor restore, from
              its most advanced survivor. Immutable.
            properties:
              clusterID:
                description: >-
                  The cluster ID to replace, in hex. If the cluster has another, the recovery is
                  refused.
                maxLength: 16
                nullable: true
                pattern: ^[0-9a-f]+$
                type: string
              clusterName:
                description: The EtcdCluster, in this namespace.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: clusterName is the bare name of an EtcdCluster in this namespace
                  rule: self.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
              dryRun:
                default: false
                description: Only says in the status what the source would be, and what may be lost.
                type: boolean
              force:
                default: false
                description: >-
                  Replaces the cluster even if it has quorum, as to roll it back to a snapshot.
                  What it takes meanwhile is lost.
                type: boolean
              member:
                description: >-
                  Takes this member's data, even if another is further ahead. A member on a PVC
                  need not be running.
                maxLength: 63
                minLength: 1
                nullable: true
                type: string
              restore:
                description: Takes a snapshot, and no survivor's data.
                nullable: true
                properties:
                  bumpRevision:
                    default: 1000000000
                    description: >-
                      Is added to the snapshot's revision, and all before the sum counts as
                      compacted, so that watchers list again. It must exceed the number of writes since the
                      snapshot.
                    format: int64
                    maximum: 1000000000000000.0
                    minimum: 1.0
                    type: integer
                  identitySecret:
                    description: "For an encrypted file: a Secret in this namespace whose key `identity` holds the age identity."
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  key:
                    description: >-
                      The file's whole path there. It may come from `etcdctl snapshot save`.
                      Compression and encryption are told from its content.
                    maxLength: 1024
                    minLength: 1
                    nullable: true
                    type: string
                  location:
                    description: The bucket or volume that holds the file.
                    nullable: true
                    properties:
                      azure:
                        description: A container of Azure Blob Storage. Untested.
                        nullable: true
                        properties:
                          account:
                            description: The storage account's name.
                            maxLength: 63
                            pattern: ^[a-z0-9]+$
                            type: string
                          container:
                            description: The container's name. It must exist.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: give the bare name, such as backups, with no scheme and no path
                              rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')
                          endpoint:
                            description: >-
                              The URL of the blob service. Unless set,
                              https://<account>.blob.core.windows.net.
                            maxLength: 255
                            nullable: true
                            type: string
                            x-kubernetes-validations:
                            - message: >-
                                endpoint must be a URL with no credentials in it, such as
                                https://s3.example.com:9000
                              rule: self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')
                        required:
                        - account
                        - container
                        type: object
                      caSecret:
                        description: >-
                          A Secret in this namespace whose ca.crt is the CA of the endpoint. Unless set,
                          the public CAs are trusted.
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                      credentialsSecret:
                        description: >-
                          A Secret in this namespace. For s3 it holds AWS_ACCESS_KEY_ID and
                          AWS_SECRET_ACCESS_KEY, for gcs GOOGLE_SERVICE_ACCOUNT_KEY, and for azure
                          AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN.
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                      gcs:
                        description: A bucket of Google Cloud Storage. Untested.
                        nullable: true
                        properties:
                          bucket:
                            description: The bucket's name. It must exist.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: give the bare name, such as backups, with no scheme and no path
                              rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')
                        required:
                        - bucket
                        type: object
                      pvc:
                        description: A PersistentVolumeClaim in this namespace.
                        nullable: true
                        properties:
                          claimName:
                            description: The claim's name. It must exist.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - claimName
                        type: object
                      s3:
                        description: A bucket of Amazon S3, or of a server that speaks its protocol.
                        nullable: true
                        properties:
                          bucket:
                            description: The bucket's name. It must exist.
                            maxLength: 255
                            type: string
                            x-kubernetes-validations:
                            - message: give the bare name, such as backups, with no scheme and no path
                              rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')
                          endpoint:
                            description: >-
                              The server's URL, without the bucket, such as https://s3.example.com. Unless
                              set, Amazon's.
                            maxLength: 255
                            nullable: true
                            type: string
                            x-kubernetes-validations:
                            - message: >-
                                endpoint must be a URL with no credentials in it, such as
                                https://s3.example.com:9000
                              rule: self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')
                          kmsKeyID:
                            description: "The key for serverSideEncryption: KMS. Unless set, the account's default key."
                            maxLength: 2048
                            minLength: 1
                            nullable: true
                            type: string
                          pathStyle:
                            description: >-
                              Whether the bucket is named in the URL's path instead of its host. Unless set,
                              true with an endpoint.
                            nullable: true
                            type: boolean
                          region:
                            description: The bucket's region. Unless set, us-east-1.
                            maxLength: 63
                            nullable: true
                            pattern: ^[A-Za-z0-9_-]+$
                            type: string
                          serverSideEncryption:
                            description: "Asks the server to encrypt what is written: AES256 or KMS. Unless set, the bucket's default applies."
                            enum:
                            - AES256
                            - KMS
                            nullable: true
                            type: string
                        required:
                        - bucket
                        type: object
                        x-kubernetes-validations:
                        - message: "kmsKeyID takes serverSideEncryption: KMS"
                          rule: "!has(self.kmsKeyID) || self.?serverSideEncryption.orValue('') == 'KMS'"
                      serviceAccountName:
                        description: >-
                          The ServiceAccount of the Pod that reaches the storage. Without
                          credentialsSecret, its workload identity is used.
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of s3, gcs, azure and pvc
                      rule: "[has(self.s3), has(self.gcs), has(self.azure), has(self.pvc)].filter(given, given).size() == 1"
                    - message: "a bucket needs credentials: set credentialsSecret, or serviceAccountName for workload identity"
                      rule: "!(has(self.s3) || has(self.gcs) || has(self.azure)) || has(self.credentialsSecret) || has(self.serviceAccountName)"
                  passwordSecret:
                    description: "For data that has authentication on, unless clients must show a certificate: the password of its user root. It is copied to the Secret <cluster>-login."
                    nullable: true
                    properties:
                      key:
                        default: password
                        description: The key that holds the password.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  snapshotName:
                    description: An EtcdSnapshot in this namespace. One that is still being taken is waited for.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set either snapshotName, or both location and key
                  rule: "has(self.snapshotName) ? !has(self.location) && !has(self.key) : has(self.location) && has(self.key)"
            required:
            - clusterName
            type: object
            x-kubernetes-validations:
            - message: "an EtcdRecovery runs once, and its spec is immutable: delete it and create another"
              rule: self == oldSelf
            - message: set member or restore, not both
              rule: "!has(self.member) || !has(self.restore)"
            - message: >-
                force needs clusterID, from the EtcdCluster's status, so that applying this
                again cannot replace the new cluster too
              rule: "!self.?force.orValue(false) || has(self.clusterID)"
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                message: no operator has taken it up yet
                reason: Pending
                status: Unknown
                type: Ready
            description: How far the recovery has come.
            nullable: true
            properties:
              conditions:
                default: []
                description: "Ready: the new cluster has taken over."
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
              keptVolumes:
                default: []
                description: The PVCs of the old members. They are kept until you delete them.
                items:
                  type: string
                type: array
              mayLose:
                description: The writes that the source may lack.
                nullable: true
                type: string
              newClusterID:
                description: The ID of the cluster that took its place, in hex.
                nullable: true
                type: string
              oldClusterID:
                description: The ID of the cluster that is replaced, in hex.
                nullable: true
                type: string
              phase:
                description: >-
                  Pending or Running, and in the end Succeeded, Refused or, for a dry run,
                  Planned.
                enum:
                - Pending
                - Running
                - Succeeded
                - Refused
                - Planned
                nullable: true
                type: string
              revision:
                description: The revision at which the new cluster began. All before it counts as compacted.
                format: int64
                nullable: true
                type: integer
              source:
                description: The survivor or the snapshot.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: EtcdRecovery
        type: object
    served: true
    storage: true
    subresources:
      status: {}
