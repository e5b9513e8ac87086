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
  name: etcdclusters.etcd-operator.rs
spec:
  group: etcd-operator.rs
  names:
    categories:
    - etcd-operator
    kind: EtcdCluster
    plural: etcdclusters
    shortNames:
    - etcd
    - ec
    singular: etcdcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.leader
      name: Leader
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.endpoint
      name: Endpoint
      priority: 1
      type: string
    - jsonPath: .status.clusterID
      name: Cluster-ID
      priority: 1
      type: string
    - jsonPath: .spec.className
      name: Class
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: An etcd cluster. The operator makes one EtcdMember for each of its members.
        properties:
          spec:
            default: {}
            description: "What the cluster should be. Every field has a default, so `spec: {}` is a sound cluster of three."
            properties:
              auth:
                default: {}
                description: >-
                  Whether etcd tells its clients apart, so that EtcdUsers can limit each to some
                  keys.
                properties:
                  enabled:
                    default: false
                    description: >-
                      Whether etcd checks what each client may do. EtcdUsers then get their access,
                      and the Secret <cluster>-client is the user root. Takes mutual TLS on the client
                      port. A change rolls the members.
                    type: boolean
                  tokenTTL:
                    default: 5m
                    description: >-
                      How long the token from a password login lasts; at least 10s. More than ten
                      years counts as ten.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                type: object
                x-kubernetes-validations:
                - fieldPath: .tokenTTL
                  message: "tokenTTL is too short for a login to be of use: give at least 10s, in s, m, h or d"
                  rule: "!has(self.tokenTTL) || self.tokenTTL.matches('[1-9][0-9]*[mhd]($|[0-9])|[1-9][0-9]+s')"
              bootstrap:
                description: >-
                  How the cluster gets its first data, if it is not to start empty. It is read
                  only until the cluster has formed, and retained volumes win over it.
                nullable: true
                properties:
                  join:
                    description: >-
                      Moves a running etcd in. It is read until the last of that one's members has
                      retired.
                    nullable: true
                    properties:
                      endpoints:
                        description: >-
                          Client URLs of the source, such as http://etcd.shop.svc:2379. One is enough to
                          find every member.
                        items:
                          maxLength: 300
                          type: string
                          x-kubernetes-validations:
                          - message: >-
                              each endpoint must be one client URL with its scheme, such as
                              http://etcd.shop.svc:2379
                            rule: self.matches('^https?://([-.A-Za-z0-9]+|\\[[.:0-9A-Fa-f]+\\])(:[0-9]{1,5})?/?$')
                        maxItems: 16
                        minItems: 1
                        type: array
                      passwordSecret:
                        description: >-
                          The password of the user root, if the source has authentication on. It is
                          copied to the Secret <cluster>-login.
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
                      retireSource:
                        default: false
                        description: >-
                          Takes the source's members out of etcd, one at a time. Until then, deleting
                          this EtcdCluster leaves the source as it was. Their Pods and volumes are yours to
                          delete.
                        type: boolean
                      tlsSecretName:
                        description: "For https: a Secret in this namespace with ca.crt, and with tls.crt and tls.key if the source asks for a certificate."
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                    required:
                    - endpoints
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .tlsSecretName
                      message: "an https endpoint needs tlsSecretName: name a Secret with the source's ca.crt, and with tls.crt and tls.key if it asks for a certificate"
                      rule: has(self.tlsSecretName) || !self.endpoints.exists(it, it.startsWith('https:'))
                  restore:
                    description: Starts from a snapshot.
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
                type: object
                x-kubernetes-validations:
                - message: "a cluster either restores a snapshot or joins a running etcd: remove restore or join"
                  rule: "!has(self.restore) || !has(self.join)"
              className:
                description: "The class of the operator that runs this cluster: the one that was started with this as its --class. Unless set, the operator that has no class. Changing it hands the cluster over, and restarts no member."
                maxLength: 40
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: "className is an operator's --class: use a-z, 0-9 and dashes, with no dash at either end"
                  rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$')
              deletionProtection:
                default: false
                description: >-
                  Refuses deletion of this EtcdCluster. Takes the admission policy that is
                  installed with the operator.
                type: boolean
              image:
                default: {}
                description: Where the etcd image comes from.
                properties:
                  digest:
                    description: >-
                      Pins the image, as sha256:<64 hex digits>. It must be an image of the stated
                      version.
                    maxLength: 255
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: "digest must be sha256: followed by 64 hex digits"
                      rule: self.matches('^sha256:[0-9a-f]{64}$')
                  pullPolicy:
                    description: When the kubelet pulls the image. Unless set, Kubernetes' default.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    nullable: true
                    type: string
                  pullSecrets:
                    description: >-
                      Secrets, in the cluster's namespace, with which to pull. Unless set, the
                      operator's default ones.
                    items:
                      description: >-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  repository:
                    description: >-
                      The repository, with no tag. Unless set, the operator's mirror, or
                      gcr.io/etcd-development/etcd. The tag is v<version>.
                    maxLength: 255
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: "repository takes no tag or digest: write it like registry.example.com/etcd, and set version or digest"
                      rule: self.matches('^([^/@ ]+/)*[^/:@ ]+$')
                type: object
              maintenance:
                default: {}
                description: >-
                  Defragmentation, the answer to a NOSPACE alarm, and the check for silent
                  corruption.
                properties:
                  defrag:
                    default: {}
                    description: When a member is defragmented without being asked to.
                    properties:
                      enabled:
                        default: true
                        description: When false, a member is defragmented only on request, or for a NOSPACE alarm.
                        type: boolean
                      thresholdBytes:
                        default: 100Mi
                        description: The least space that a defragmentation must win.
                        maxLength: 32
                        nullable: true
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a quantity that is not negative, such as 100m, 512Mi or 2G
                          rule: "type(self) == int ? self >= 0 : isQuantity(self) && !self.startsWith('-')"
                      thresholdPercent:
                        default: 50
                        description: The share of the database file that must be free, from 1 to 99.
                        format: int32
                        maximum: 99.0
                        minimum: 1.0
                        type: integer
                    type: object
                  hashCheckInterval:
                    default: 12h
                    description: >-
                      How often the voters' data is compared by its hashes. With 0s, only when etcd
                      raises a CORRUPT alarm.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  reclaimSpace:
                    default: true
                    description: >-
                      Whether a NOSPACE alarm is answered by compacting away all history,
                      defragmenting and disarming. When false, the alarm is only reported.
                    type: boolean
                type: object
              maintenanceWindow:
                description: >-
                  When rolls, downgrades, scaling down and routine defragmentation may begin.
                  Unless set, at any time. Heals and drains never wait for it.
                nullable: true
                properties:
                  days:
                    description: >-
                      The days on which it opens, as Mon, Tue, Wed, Thu, Fri, Sat or Sun. Unless set,
                      every day.
                    items:
                      enum:
                      - Mon
                      - Tue
                      - Wed
                      - Thu
                      - Fri
                      - Sat
                      - Sun
                      type: string
                    maxItems: 7
                    type: array
                  duration:
                    description: For how long it stays open, such as 4h. It may run past midnight.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  start:
                    description: The time of day at which it opens, such as "02:00".
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: start must be a time on the 24-hour clock, in quotes, such as "02:00"
                      rule: self.matches('^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                  timeZone:
                    description: The IANA time zone of days and start, such as Europe/Berlin. Unless set, UTC.
                    maxLength: 64
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: timeZone must be an IANA name, such as Europe/Berlin or UTC
                      rule: >-
                        self.matches('^[A-Z]') && self != 'Local' &&
                        timestamp('2026-01-01T00:00:00Z').getHours(self) >= 0
                required:
                - duration
                - start
                type: object
                x-kubernetes-validations:
                - fieldPath: .duration
                  message: "duration is too short for a roll: give at least 1m, in m, h or d"
                  rule: self.duration.matches('[1-9][0-9]*[mhd]($|[0-9])')
              networkPolicy:
                default: {}
                description: An optional NetworkPolicy around the members.
                properties:
                  clients:
                    description: >-
                      Who may reach the client port, 2379, written like the `from` of a
                      NetworkPolicy. An empty list admits nobody.
                    items:
                      description: >-
                        NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain
                        combinations of fields are allowed
                      properties:
                        ipBlock:
                          description: >-
                            ipBlock defines policy on a particular IPBlock. If this field is set then
                            neither of the other fields can be.
                          properties:
                            cidr:
                              description: >-
                                cidr is a string representing the IPBlock Valid examples are "192.168.1.0/24"
                                or "2001:db8::/64"
                              type: string
                            except:
                              description: >-
                                except is a slice of CIDRs that should not be included within an IPBlock Valid
                                examples are "192.168.1.0/24" or "2001:db8::/64" Except values will be rejected
                                if they are outside the cidr range
                              items:
                                type: string
                              type: array
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          description: |-
                            namespaceSelector selects namespaces using cluster-scoped labels. This field follows standard label selector semantics; if present but empty, it selects all namespaces.

                            If podSelector is also set, then the NetworkPolicyPeer as a whole selects the pods matching podSelector in the namespaces selected by namespaceSelector. Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                        podSelector:
                          description: |-
                            podSelector is a label selector which selects pods. This field follows standard label selector semantics; if present but empty, it selects all pods.

                            If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects the pods matching podSelector in the Namespaces selected by NamespaceSelector. Otherwise it selects the pods matching podSelector in the policy's own namespace.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-validations:
                    - message: >-
                        give each of clients a podSelector, a namespaceSelector or both, or else only
                        an ipBlock
                      rule: >-
                        self.all(peer, has(peer.ipBlock) != (has(peer.podSelector) ||
                        has(peer.namespaceSelector)))
                  enabled:
                    default: false
                    description: >-
                      Makes a NetworkPolicy, with the cluster's name, that admits only the members,
                      the operator, its Jobs, and those listed here. It has no effect unless the network
                      plugin enforces NetworkPolicies.
                    type: boolean
                  monitoring:
                    description: >-
                      Who may reach the metrics port, 2381, written like the `from` of a
                      NetworkPolicy. An empty list admits nobody.
                    items:
                      description: >-
                        NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain
                        combinations of fields are allowed
                      properties:
                        ipBlock:
                          description: >-
                            ipBlock defines policy on a particular IPBlock. If this field is set then
                            neither of the other fields can be.
                          properties:
                            cidr:
                              description: >-
                                cidr is a string representing the IPBlock Valid examples are "192.168.1.0/24"
                                or "2001:db8::/64"
                              type: string
                            except:
                              description: >-
                                except is a slice of CIDRs that should not be included within an IPBlock Valid
                                examples are "192.168.1.0/24" or "2001:db8::/64" Except values will be rejected
                                if they are outside the cidr range
                              items:
                                type: string
                              type: array
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          description: |-
                            namespaceSelector selects namespaces using cluster-scoped labels. This field follows standard label selector semantics; if present but empty, it selects all namespaces.

                            If podSelector is also set, then the NetworkPolicyPeer as a whole selects the pods matching podSelector in the namespaces selected by namespaceSelector. Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                        podSelector:
                          description: |-
                            podSelector is a label selector which selects pods. This field follows standard label selector semantics; if present but empty, it selects all pods.

                            If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects the pods matching podSelector in the Namespaces selected by NamespaceSelector. Otherwise it selects the pods matching podSelector in the policy's own namespace.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-validations:
                    - message: >-
                        give each of monitoring a podSelector, a namespaceSelector or both, or else
                        only an ipBlock
                      rule: >-
                        self.all(peer, has(peer.ipBlock) != (has(peer.podSelector) ||
                        has(peer.namespaceSelector)))
                type: object
              options:
                default: {}
                description: etcd's own settings.
                properties:
                  autoCompactionMode:
                    default: periodic
                    description: >-
                      Whether history is kept for a time (periodic) or for a number of revisions
                      (revision).
                    enum:
                    - periodic
                    - revision
                    type: string
                  autoCompactionRetention:
                    description: "How much history is kept: a duration such as 30m, or a number of revisions. Unless set, 1h or 10000. 0 turns compaction off."
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: >-
                        autoCompactionRetention must be a duration such as 30m or 1h, or a number such
                        as 10000
                      rule: "type(self) == int ? self >= 0 : self.matches('^([0-9]+|([0-9]+[smh])+)$')"
                  extraArgs:
                    description: >-
                      More flags for etcd, each written as --flag=value. Flags that the operator owns
                      are refused.
                    items:
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: write each of extraArgs as one word, such as --max-txn-ops=256
                        rule: self.matches('^--?[A-Za-z][A-Za-z0-9_.-]*(=|$)')
                      - message: "the operator owns this flag (names, URLs, membership, data directory, log format, TLS or tokens): remove it from extraArgs"
                        rule: "!self.matches('^--?(advertise-client-urls|auth-token|auto-tls|cert-file|client-cert-allowed-hostname|client-cert-auth|config-file|data-dir|discovery|discovery-endpoints|discovery-srv|discovery-token|experimental-peer-skip-client-san-verification|force-new-cluster|initial-advertise-peer-urls|initial-cluster|initial-cluster-state|initial-cluster-token|key-file|listen-client-urls|listen-metrics-urls|listen-peer-urls|log-format|log-outputs|name|peer-auto-tls|peer-cert-allowed-cn|peer-cert-allowed-hostname|peer-cert-file|peer-client-cert-auth|peer-key-file|peer-skip-client-san-verification|peer-trusted-ca-file|strict-reconfig-check|trusted-ca-file|wal-dir)(=|$)')"
                    maxItems: 64
                    type: array
                  logLevel:
                    default: info
                    description: etcd's log level. There is none above warn, since the diagnosis reads warnings.
                    enum:
                    - debug
                    - info
                    - warn
                    type: string
                  quotaBackendBytes:
                    description: >-
                      The largest the database may grow. Unless set, a quarter of storage.size, and
                      at most 8Gi.
                    maxLength: 32
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a quantity that is not negative, such as 100m, 512Mi or 2G
                      rule: "type(self) == int ? self >= 0 : isQuantity(self) && !self.startsWith('-')"
                  snapshotCount:
                    description: The number of writes between raft snapshots. Unless set, etcd's default.
                    format: int64
                    minimum: 1.0
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-validations:
                - fieldPath: .autoCompactionRetention
                  message: >-
                    in revision mode, autoCompactionRetention is a number of revisions, such as
                    10000
                  rule: "!has(self.autoCompactionRetention) || self.autoCompactionMode != 'revision' || string(self.autoCompactionRetention).matches('^[0-9]+$')"
              peerService:
                default: {}
                description: >-
                  Labels and annotations of the headless Service that gives members their DNS
                  names.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to add. They cannot replace the operator's own.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to add. They cannot replace the operator's own.
                    type: object
                type: object
              pod:
                default: {}
                description: Scheduling, security and extras of the members' Pods.
                properties:
                  affinity:
                    description: >-
                      The Pods' affinity. Without a podAntiAffinity here, members prefer different
                      nodes.
                    nullable: true
                    properties:
                      nodeAffinity:
                        description: Describes node affinity scheduling rules for the pod.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                              expressions specified by this field, but it may choose a node that violates one or
                              more of the expressions. The node that is most preferred is the one with the
                              greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding "weight"
                              to the sum if the node matches the corresponding matchExpressions; the node(s)
                              with the highest sum are the most preferred.
                            items:
                              description: >-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is
                                also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                weight:
                                  description: >-
                                    Weight associated with matching the corresponding nodeSelectorTerm, in the
                                    range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the affinity requirements specified by this field are not met at scheduling
                              time, the pod will not be scheduled onto the node. If the affinity requirements
                              specified by this field cease to be met at some point during pod execution (e.g.
                              due to an update), the system may or may not try to eventually evict the pod from
                              its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms. The terms are ORed.
                                items:
                                  description: >-
                                    A null or empty node selector term matches no objects. The requirements of them
                                    are ANDed. The TopologySelectorTerm type implements a subset of the
                                    NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              Represents a key's relationship to a set of values. Valid operators are In,
                                              NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: >-
                                              An array of string values. If the operator is In or NotIn, the values array
                                              must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                              be empty. If the operator is Gt or Lt, the values array must have a single
                                              element, which will be interpreted as an integer. This array is replaced during a
                                              strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                        type: object
                      podAffinity:
                        description: >-
                          Describes pod affinity scheduling rules (e.g. co-locate this pod in the same
                          node, zone, etc. as some other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                              expressions specified by this field, but it may choose a node that violates one or
                              more of the expressions. The node that is most preferred is the one with the
                              greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding "weight"
                              to the sum if the node has pods which matches the corresponding podAffinityTerm;
                              the node(s) with the highest sum are the most preferred.
                            items:
                              description: >-
                                The weights of all of the matched WeightedPodAffinityTerm fields are added
                                per-node to find the most preferred node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: >-
                                        A label query over a set of resources, in this case pods. If it's null, this
                                        PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: >-
                                        MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                        select the group of existing pods which pods will be taken into consideration for
                                        the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                        labels will be ignored. The default value is empty. The same key is forbidden to
                                        exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                        set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: >-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key notin
                                        (value)` to select the group of existing pods which pods will be taken into
                                        consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                        incoming pod labels will be ignored. The default value is empty. The same key is
                                        forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                        cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: >-
                                        A label query over the set of namespaces that the term applies to. The term is
                                        applied to the union of the namespaces selected by this field and the ones listed
                                        in the namespaces field. null selector and null or empty namespaces list means
                                        "this pod's namespace". An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: >-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field and the
                                        ones selected by namespaceSelector. null or empty namespaces list and null
                                        namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: >-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                        the pods matching the labelSelector in the specified namespaces, where
                                        co-located is defined as running on a node whose value of the label with key topologyKey
                                        matches that of any node on which any of the selected pods is running. Empty
                                        topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: >-
                                    weight associated with matching the corresponding podAffinityTerm, in the range
                                    1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the affinity requirements specified by this field are not met at scheduling
                              time, the pod will not be scheduled onto the node. If the affinity requirements
                              specified by this field cease to be met at some point during pod execution (e.g.
                              due to a pod label update), the system may or may not try to eventually evict the
                              pod from its node. When there are multiple elements, the lists of nodes
                              corresponding to each podAffinityTerm are intersected, i.e. all terms must be satisfied.
                            items:
                              description: >-
                                Defines a set of pods (namely those matching the labelSelector relative to the
                                given namespace(s)) that this pod should be co-located (affinity) or not
                                co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                value of the label with key <topologyKey> matches that of any node on which a pod
                                of the set of pods is running
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                      podAntiAffinity:
                        description: >-
                          Describes pod anti-affinity scheduling rules (e.g. avoid putting this pod in
                          the same node, zone, etc. as some other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the
                              anti-affinity expressions specified by this field, but it may choose a node that violates
                              one or more of the expressions. The node that is most preferred is the one with
                              the greatest sum of weights, i.e. for each node that meets all of the scheduling
                              requirements (resource request, requiredDuringScheduling anti-affinity expressions,
                              etc.), compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node has pods which matches the corresponding
                              podAffinityTerm; the node(s) with the highest sum are the most preferred.
                            items:
                              description: >-
                                The weights of all of the matched WeightedPodAffinityTerm fields are added
                                per-node to find the most preferred node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: >-
                                        A label query over a set of resources, in this case pods. If it's null, this
                                        PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: >-
                                        MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                        select the group of existing pods which pods will be taken into consideration for
                                        the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                        labels will be ignored. The default value is empty. The same key is forbidden to
                                        exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                        set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: >-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration. The keys are used to lookup values from the incoming pod
                                        labels, those key-value labels are merged with `labelSelector` as `key notin
                                        (value)` to select the group of existing pods which pods will be taken into
                                        consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                        incoming pod labels will be ignored. The default value is empty. The same key is
                                        forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                        cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: >-
                                        A label query over the set of namespaces that the term applies to. The term is
                                        applied to the union of the namespaces selected by this field and the ones listed
                                        in the namespaces field. null selector and null or empty namespaces list means
                                        "this pod's namespace". An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            matchExpressions is a list of label selector requirements. The requirements are
                                            ANDed.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: >-
                                                  operator represents a key's relationship to a set of values. Valid operators
                                                  are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: >-
                                                  values is an array of string values. If the operator is In or NotIn, the values
                                                  array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                                  array must be empty. This array is replaced during a strategic merge patch.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: >-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                            matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                            "key", the operator is "In", and the values array contains only "value". The
                                            requirements are ANDed.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: >-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field and the
                                        ones selected by namespaceSelector. null or empty namespaces list and null
                                        namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: >-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                        the pods matching the labelSelector in the specified namespaces, where
                                        co-located is defined as running on a node whose value of the label with key topologyKey
                                        matches that of any node on which any of the selected pods is running. Empty
                                        topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: >-
                                    weight associated with matching the corresponding podAffinityTerm, in the range
                                    1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the anti-affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node. If the anti-affinity
                              requirements specified by this field cease to be met at some point during pod
                              execution (e.g. due to a pod label update), the system may or may not try to eventually
                              evict the pod from its node. When there are multiple elements, the lists of nodes
                              corresponding to each podAffinityTerm are intersected, i.e. all terms must be
                              satisfied.
                            items:
                              description: >-
                                Defines a set of pods (namely those matching the labelSelector relative to the
                                given namespace(s)) that this pod should be co-located (affinity) or not
                                co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                value of the label with key <topologyKey> matches that of any node on which a pod
                                of the set of pods is running
                              properties:
                                labelSelector:
                                  description: >-
                                    A label query over a set of resources, in this case pods. If it's null, this
                                    PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key in (value)` to
                                    select the group of existing pods which pods will be taken into consideration for
                                    the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming pod
                                    labels will be ignored. The default value is empty. The same key is forbidden to
                                    exist in both matchLabelKeys and labelSelector. Also, matchLabelKeys cannot be
                                    set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration. The keys are used to lookup values from the incoming pod
                                    labels, those key-value labels are merged with `labelSelector` as `key notin
                                    (value)` to select the group of existing pods which pods will be taken into
                                    consideration for the incoming pod's pod (anti) affinity. Keys that don't exist in the
                                    incoming pod labels will be ignored. The default value is empty. The same key is
                                    forbidden to exist in both mismatchLabelKeys and labelSelector. Also, mismatchLabelKeys
                                    cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: >-
                                    A label query over the set of namespaces that the term applies to. The term is
                                    applied to the union of the namespaces selected by this field and the ones listed
                                    in the namespaces field. null selector and null or empty namespaces list means
                                    "this pod's namespace". An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: >-
                                        matchExpressions is a list of label selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: >-
                                              operator represents a key's relationship to a set of values. Valid operators
                                              are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: >-
                                              values is an array of string values. If the operator is In or NotIn, the values
                                              array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                              array must be empty. This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                        matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                        "key", the operator is "In", and the values array contains only "value". The
                                        requirements are ANDed.
                                      type: object
                                  type: object
                                namespaces:
                                  description: >-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field and the
                                    ones selected by namespaceSelector. null or empty namespaces list and null
                                    namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running. Empty
                                    topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                    type: object
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to add. They cannot replace the operator's own.
                    type: object
                  containerSecurityContext:
                    description: The etcd container's security context. Fields set here replace the defaults.
                    nullable: true
                    properties:
                      allowPrivilegeEscalation:
                        description: "AllowPrivilegeEscalation controls whether a process can gain more privileges than its parent process. This bool directly controls if the no_new_privs flag will be set on the container process. AllowPrivilegeEscalation is true always when the container is: 1) run as Privileged 2) has CAP_SYS_ADMIN Note that this field cannot be set when spec.os.name is windows."
                        type: boolean
                      appArmorProfile:
                        description: >-
                          appArmorProfile is the AppArmor options to use by this container. If set, this
                          profile overrides the pod's appArmorProfile. Note that this field cannot be set
                          when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: >-
                              localhostProfile indicates a profile loaded on the node that should be used.
                              The profile must be preconfigured on the node to work. Must match the loaded name
                              of the profile. Must be set if and only if type is "Localhost".
                            type: string
                          type:
                            description: "type indicates which kind of AppArmor profile will be applied. Valid options are:   Localhost - a profile pre-loaded on the node.   RuntimeDefault - the container runtime's default profile.   Unconfined - no AppArmor enforcement."
                            type: string
                        required:
                        - type
                        type: object
                      capabilities:
                        description: >-
                          The capabilities to add/drop when running containers. Defaults to the default
                          set of capabilities granted by the container runtime. Note that this field cannot
                          be set when spec.os.name is windows.
                        properties:
                          add:
                            description: Added capabilities
                            items:
                              type: string
                            type: array
                          drop:
                            description: Removed capabilities
                            items:
                              type: string
                            type: array
                        type: object
                      privileged:
                        description: >-
                          Run container in privileged mode. Processes in privileged containers are
                          essentially equivalent to root on the host. Defaults to false. Note that this field
                          cannot be set when spec.os.name is windows.
                        type: boolean
                      procMount:
                        description: >-
                          procMount denotes the type of proc mount to use for the containers. The default
                          value is Default which uses the container runtime defaults for readonly paths
                          and masked paths. This requires the ProcMountType feature flag to be enabled. Note
                          that this field cannot be set when spec.os.name is windows.
                        type: string
                      readOnlyRootFilesystem:
                        description: >-
                          Whether this container has a read-only root filesystem. Default is false. Note
                          that this field cannot be set when spec.os.name is windows.
                        type: boolean
                      runAsGroup:
                        description: >-
                          The GID to run the entrypoint of the container process. Uses runtime default if
                          unset. May also be set in PodSecurityContext.  If set in both SecurityContext
                          and PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      runAsNonRoot:
                        description: >-
                          Indicates that the container must run as a non-root user. If true, the Kubelet
                          will validate the image at runtime to ensure that it does not run as UID 0 (root)
                          and fail to start the container if it does. If unset or false, no such
                          validation will be performed. May also be set in PodSecurityContext.  If set in both
                          SecurityContext and PodSecurityContext, the value specified in SecurityContext takes
                          precedence.
                        type: boolean
                      runAsUser:
                        description: >-
                          The UID to run the entrypoint of the container process. Defaults to user
                          specified in image metadata if unspecified. May also be set in PodSecurityContext.  If
                          set in both SecurityContext and PodSecurityContext, the value specified in
                          SecurityContext takes precedence. Note that this field cannot be set when spec.os.name
                          is windows.
                        format: int64
                        type: integer
                      seLinuxOptions:
                        description: >-
                          The SELinux context to be applied to the container. If unspecified, the
                          container runtime will allocate a random SELinux context for each container.  May also
                          be set in PodSecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence. Note that this field
                          cannot be set when spec.os.name is windows.
                        properties:
                          level:
                            description: Level is SELinux level label that applies to the container.
                            type: string
                          role:
                            description: Role is a SELinux role label that applies to the container.
                            type: string
                          type:
                            description: Type is a SELinux type label that applies to the container.
                            type: string
                          user:
                            description: User is a SELinux user label that applies to the container.
                            type: string
                        type: object
                      seccompProfile:
                        description: >-
                          The seccomp options to use by this container. If seccomp options are provided
                          at both the pod & container level, the container options override the pod options.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: >-
                              localhostProfile indicates a profile defined in a file on the node should be
                              used. The profile must be preconfigured on the node to work. Must be a descending
                              path, relative to the kubelet's configured seccomp profile location. Must be set
                              if type is "Localhost". Must NOT be set for any other type.
                            type: string
                          type:
                            description: |-
                              type indicates which kind of seccomp profile will be applied. Valid options are:

                              Localhost - a profile defined in a file on the node should be used. RuntimeDefault - the container runtime default profile should be used. Unconfined - no profile should be applied.
                            type: string
                        required:
                        - type
                        type: object
                      windowsOptions:
                        description: >-
                          The Windows specific settings applied to all containers. If unspecified, the
                          options from the PodSecurityContext will be used. If set in both SecurityContext
                          and PodSecurityContext, the value specified in SecurityContext takes precedence.
                          Note that this field cannot be set when spec.os.name is linux.
                        properties:
                          gmsaCredentialSpec:
                            description: >-
                              GMSACredentialSpec is where the GMSA admission webhook
                              (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the GMSA credential spec named
                              by the GMSACredentialSpecName field.
                            type: string
                          gmsaCredentialSpecName:
                            description: GMSACredentialSpecName is the name of the GMSA credential spec to use.
                            type: string
                          hostProcess:
                            description: >-
                              HostProcess determines if a container should be run as a 'Host Process'
                              container. All of a Pod's containers must have the same effective HostProcess value (it
                              is not allowed to have a mix of HostProcess containers and non-HostProcess
                              containers). In addition, if HostProcess is true then HostNetwork must also be set to
                              true.
                            type: boolean
                          runAsUserName:
                            description: >-
                              The UserName in Windows to run the entrypoint of the container process.
                              Defaults to the user specified in image metadata if unspecified. May also be set in
                              PodSecurityContext. If set in both SecurityContext and PodSecurityContext, the value
                              specified in SecurityContext takes precedence.
                            type: string
                        type: object
                    type: object
                  env:
                    description: More environment variables for the etcd container.
                    items:
                      description: EnvVar represents an environment variable present in a Container.
                      properties:
                        name:
                          description: Name of the environment variable. Must be a C_IDENTIFIER.
                          type: string
                        value:
                          description: "Variable references $(VAR_NAME) are expanded using the previously defined environment variables in the container and any service environment variables. If a variable cannot be resolved, the reference in the input string will be unchanged. Double $$ are reduced to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e. \"$$(VAR_NAME)\" will produce the string literal \"$(VAR_NAME)\". Escaped references will never be expanded, regardless of whether the variable exists or not. Defaults to \"\"."
                          type: string
                        valueFrom:
                          description: >-
                            Source for the environment variable's value. Cannot be used if value is not
                            empty.
                          properties:
                            configMapKeyRef:
                              description: Selects a key of a ConfigMap.
                              properties:
                                key:
                                  description: The key to select.
                                  type: string
                                name:
                                  description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap or its key must be defined
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            fieldRef:
                              description: "Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`, spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs."
                              properties:
                                apiVersion:
                                  description: Version of the schema the FieldPath is written in terms of, defaults to "v1".
                                  type: string
                                fieldPath:
                                  description: Path of the field to select in the specified API version.
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              description: "Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported."
                              properties:
                                containerName:
                                  description: "Container name: required for volumes, optional for env vars"
                                  type: string
                                divisor:
                                  description: Specifies the output format of the exposed resources, defaults to "1"
                                  nullable: true
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: "Required: resource to select"
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              description: Selects a key of a secret in the pod's namespace
                              properties:
                                key:
                                  description: The key of the secret to select from.  Must be a valid secret key.
                                  type: string
                                name:
                                  description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                                  type: string
                                optional:
                                  description: Specify whether the Secret or its key must be defined
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-validations:
                    - message: "env sets a variable for a flag that the operator passes itself: remove it, and use spec.options for quota, compaction, snapshot count and log level"
                      rule: >-
                        self.all(variable, !(variable.name in ['ETCD_ADVERTISE_CLIENT_URLS',
                        'ETCD_AUTH_TOKEN', 'ETCD_AUTO_TLS', 'ETCD_CERT_FILE', 'ETCD_CLIENT_CERT_ALLOWED_HOSTNAME',
                        'ETCD_CLIENT_CERT_AUTH', 'ETCD_CONFIG_FILE', 'ETCD_DATA_DIR', 'ETCD_DISCOVERY',
                        'ETCD_DISCOVERY_ENDPOINTS', 'ETCD_DISCOVERY_SRV', 'ETCD_DISCOVERY_TOKEN',
                        'ETCD_EXPERIMENTAL_PEER_SKIP_CLIENT_SAN_VERIFICATION', 'ETCD_FORCE_NEW_CLUSTER',
                        'ETCD_INITIAL_ADVERTISE_PEER_URLS', 'ETCD_INITIAL_CLUSTER', 'ETCD_INITIAL_CLUSTER_STATE',
                        'ETCD_INITIAL_CLUSTER_TOKEN', 'ETCD_KEY_FILE', 'ETCD_LISTEN_CLIENT_URLS',
                        'ETCD_LISTEN_METRICS_URLS', 'ETCD_LISTEN_PEER_URLS', 'ETCD_LOG_FORMAT',
                        'ETCD_LOG_OUTPUTS', 'ETCD_NAME', 'ETCD_PEER_AUTO_TLS', 'ETCD_PEER_CERT_ALLOWED_CN',
                        'ETCD_PEER_CERT_ALLOWED_HOSTNAME', 'ETCD_PEER_CERT_FILE', 'ETCD_PEER_CLIENT_CERT_AUTH',
                        'ETCD_PEER_KEY_FILE', 'ETCD_PEER_SKIP_CLIENT_SAN_VERIFICATION',
                        'ETCD_PEER_TRUSTED_CA_FILE', 'ETCD_STRICT_RECONFIG_CHECK', 'ETCD_TRUSTED_CA_FILE', 'ETCD_WAL_DIR',
                        'ETCD_AUTO_COMPACTION_MODE', 'ETCD_AUTO_COMPACTION_RETENTION', 'ETCD_LOG_LEVEL',
                        'ETCD_QUOTA_BACKEND_BYTES', 'ETCD_SNAPSHOT_COUNT', 'TICKET_LIST', 'TICKET_STATE']))
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to add. They cannot replace the operator's own.
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: The Pods' node selector.
                    type: object
                  omitUserID:
                    default: false
                    description: >-
                      Leaves out the default user, group and fsGroup 65532, for platforms that assign
                      them, such as OpenShift.
                    type: boolean
                  priorityClassName:
                    description: The Pods' priority class.
                    nullable: true
                    type: string
                  securityContext:
                    description: >-
                      The Pods' security context. Fields set here replace the defaults, which pass
                      the restricted Pod Security level.
                    nullable: true
                    properties:
                      appArmorProfile:
                        description: >-
                          appArmorProfile is the AppArmor options to use by the containers in this pod.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: >-
                              localhostProfile indicates a profile loaded on the node that should be used.
                              The profile must be preconfigured on the node to work. Must match the loaded name
                              of the profile. Must be set if and only if type is "Localhost".
                            type: string
                          type:
                            description: "type indicates which kind of AppArmor profile will be applied. Valid options are:   Localhost - a profile pre-loaded on the node.   RuntimeDefault - the container runtime's default profile.   Unconfined - no AppArmor enforcement."
                            type: string
                        required:
                        - type
                        type: object
                      fsGroup:
                        description: |-
                          A special supplemental group that applies to all containers in a pod. Some volume types allow the Kubelet to change the ownership of that volume to be owned by the pod:

                          1. The owning GID will be the FSGroup 2. The setgid bit is set (new files created in the volume will be owned by FSGroup) 3. The permission bits are OR'd with rw-rw----

                          If unset, the Kubelet will not modify the ownership and permissions of any volume. Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      fsGroupChangePolicy:
                        description: "fsGroupChangePolicy defines behavior of changing ownership and permission of the volume before being exposed inside Pod. This field will only apply to volume types which support fsGroup based ownership(and permissions). It will have no effect on ephemeral volume types such as: secret, configmaps and emptydir. Valid values are \"OnRootMismatch\" and \"Always\". If not specified, \"Always\" is used. Note that this field cannot be set when spec.os.name is windows."
                        type: string
                      runAsGroup:
                        description: >-
                          The GID to run the entrypoint of the container process. Uses runtime default if
                          unset. May also be set in SecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence for
                          that container. Note that this field cannot be set when spec.os.name is windows.
                        format: int64
                        type: integer
                      runAsNonRoot:
                        description: >-
                          Indicates that the container must run as a non-root user. If true, the Kubelet
                          will validate the image at runtime to ensure that it does not run as UID 0 (root)
                          and fail to start the container if it does. If unset or false, no such
                          validation will be performed. May also be set in SecurityContext.  If set in both
                          SecurityContext and PodSecurityContext, the value specified in SecurityContext takes
                          precedence.
                        type: boolean
                      runAsUser:
                        description: >-
                          The UID to run the entrypoint of the container process. Defaults to user
                          specified in image metadata if unspecified. May also be set in SecurityContext.  If set
                          in both SecurityContext and PodSecurityContext, the value specified in
                          SecurityContext takes precedence for that container. Note that this field cannot be set
                          when spec.os.name is windows.
                        format: int64
                        type: integer
                      seLinuxChangePolicy:
                        description: |-
                          seLinuxChangePolicy defines how the container's SELinux label is applied to all volumes used by the Pod. It has no effect on nodes that do not support SELinux or to volumes does not support SELinux. Valid values are "MountOption" and "Recursive".

                          "Recursive" means relabeling of all files on all Pod volumes by the container runtime. This may be slow for large volumes, but allows mixing privileged and unprivileged Pods sharing the same volume on the same node.

                          "MountOption" mounts all eligible Pod volumes with `-o context` mount option. This requires all Pods that share the same volume to use the same SELinux label. It is not possible to share the same volume among privileged and unprivileged Pods. Eligible volumes are in-tree FibreChannel and iSCSI volumes, and all CSI volumes whose CSI driver announces SELinux support by setting spec.seLinuxMount: true in their CSIDriver instance. Other volumes are always re-labelled recursively. "MountOption" value is allowed only when SELinuxMount feature gate is enabled.

                          If not specified and SELinuxMount feature gate is enabled, "MountOption" is used. If not specified and SELinuxMount feature gate is disabled, "MountOption" is used for ReadWriteOncePod volumes and "Recursive" for all other volumes.

                          This field affects only Pods that have SELinux label set, either in PodSecurityContext or in SecurityContext of all containers.

                          All Pods that use the same volume should use the same seLinuxChangePolicy, otherwise some pods can get stuck in ContainerCreating state. Note that this field cannot be set when spec.os.name is windows.
                        type: string
                      seLinuxOptions:
                        description: >-
                          The SELinux context to be applied to all containers. If unspecified, the
                          container runtime will allocate a random SELinux context for each container.  May also
                          be set in SecurityContext.  If set in both SecurityContext and
                          PodSecurityContext, the value specified in SecurityContext takes precedence for that container.
                          Note that this field cannot be set when spec.os.name is windows.
                        properties:
                          level:
                            description: Level is SELinux level label that applies to the container.
                            type: string
                          role:
                            description: Role is a SELinux role label that applies to the container.
                            type: string
                          type:
                            description: Type is a SELinux type label that applies to the container.
                            type: string
                          user:
                            description: User is a SELinux user label that applies to the container.
                            type: string
                        type: object
                      seccompProfile:
                        description: >-
                          The seccomp options to use by the containers in this pod. Note that this field
                          cannot be set when spec.os.name is windows.
                        properties:
                          localhostProfile:
                            description: >-
                              localhostProfile indicates a profile defined in a file on the node should be
                              used. The profile must be preconfigured on the node to work. Must be a descending
                              path, relative to the kubelet's configured seccomp profile location. Must be set
                              if type is "Localhost". Must NOT be set for any other type.
                            type: string
                          type:
                            description: |-
                              type indicates which kind of seccomp profile will be applied. Valid options are:

                              Localhost - a profile defined in a file on the node should be used. RuntimeDefault - the container runtime default profile should be used. Unconfined - no profile should be applied.
                            type: string
                        required:
                        - type
                        type: object
                      supplementalGroups:
                        description: >-
                          A list of groups applied to the first process run in each container, in
                          addition to the container's primary GID and fsGroup (if specified).  If the
                          SupplementalGroupsPolicy feature is enabled, the supplementalGroupsPolicy field determines
                          whether these are in addition to or instead of any group memberships defined in the
                          container image. If unspecified, no additional groups are added, though group
                          memberships defined in the container image may still be used, depending on the
                          supplementalGroupsPolicy field. Note that this field cannot be set when spec.os.name
                          is windows.
                        items:
                          format: int64
                          type: integer
                        type: array
                      supplementalGroupsPolicy:
                        description: >-
                          Defines how supplemental groups of the first container processes are
                          calculated. Valid values are "Merge" and "Strict". If not specified, "Merge" is used.
                          (Alpha) Using the field requires the SupplementalGroupsPolicy feature gate to be
                          enabled and the container runtime must implement support for this feature. Note that
                          this field cannot be set when spec.os.name is windows.
                        type: string
                      sysctls:
                        description: >-
                          Sysctls hold a list of namespaced sysctls used for the pod. Pods with
                          unsupported sysctls (by the container runtime) might fail to launch. Note that this field
                          cannot be set when spec.os.name is windows.
                        items:
                          description: Sysctl defines a kernel parameter to be set
                          properties:
                            name:
                              description: Name of a property to set
                              type: string
                            value:
                              description: Value of a property to set
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      windowsOptions:
                        description: >-
                          The Windows specific settings applied to all containers. If unspecified, the
                          options within a container's SecurityContext will be used. If set in both
                          SecurityContext and PodSecurityContext, the value specified in SecurityContext takes
                          precedence. Note that this field cannot be set when spec.os.name is linux.
                        properties:
                          gmsaCredentialSpec:
                            description: >-
                              GMSACredentialSpec is where the GMSA admission webhook
                              (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the GMSA credential spec named
                              by the GMSACredentialSpecName field.
                            type: string
                          gmsaCredentialSpecName:
                            description: GMSACredentialSpecName is the name of the GMSA credential spec to use.
                            type: string
                          hostProcess:
                            description: >-
                              HostProcess determines if a container should be run as a 'Host Process'
                              container. All of a Pod's containers must have the same effective HostProcess value (it
                              is not allowed to have a mix of HostProcess containers and non-HostProcess
                              containers). In addition, if HostProcess is true then HostNetwork must also be set to
                              true.
                            type: boolean
                          runAsUserName:
                            description: >-
                              The UserName in Windows to run the entrypoint of the container process.
                              Defaults to the user specified in image metadata if unspecified. May also be set in
                              PodSecurityContext. If set in both SecurityContext and PodSecurityContext, the value
                              specified in SecurityContext takes precedence.
                            type: string
                        type: object
                    type: object
                  sidecars:
                    description: More containers. One with no securityContext gets the etcd container's defaults.
                    items:
                      description: A single application container that you want to run within a pod.
                      properties:
                        args:
                          description: "Arguments to the entrypoint. The container image's CMD is used if this is not provided. Variable references $(VAR_NAME) are expanded using the container's environment. If a variable cannot be resolved, the reference in the input string will be unchanged. Double $$ are reduced to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e. \"$$(VAR_NAME)\" will produce the string literal \"$(VAR_NAME)\". Escaped references will never be expanded, regardless of whether the variable exists or not. Cannot be updated. More info: https://kubernetes.io/docs/tasks/inject-data-application/define-command-argument-container/#running-a-command-in-a-shell"
                          items:
                            type: string
                          type: array
                        command:
                          description: "Entrypoint array. Not executed within a shell. The container image's ENTRYPOINT is used if this is not provided. Variable references $(VAR_NAME) are expanded using the container's environment. If a variable cannot be resolved, the reference in the input string will be unchanged. Double $$ are reduced to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e. \"$$(VAR_NAME)\" will produce the string literal \"$(VAR_NAME)\". Escaped references will never be expanded, regardless of whether the variable exists or not. Cannot be updated. More info: https://kubernetes.io/docs/tasks/inject-data-application/define-command-argument-container/#running-a-command-in-a-shell"
                          items:
                            type: string
                          type: array
                        env:
                          description: List of environment variables to set in the container. Cannot be updated.
                          items:
                            description: EnvVar represents an environment variable present in a Container.
                            properties:
                              name:
                                description: Name of the environment variable. Must be a C_IDENTIFIER.
                                type: string
                              value:
                                description: "Variable references $(VAR_NAME) are expanded using the previously defined environment variables in the container and any service environment variables. If a variable cannot be resolved, the reference in the input string will be unchanged. Double $$ are reduced to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e. \"$$(VAR_NAME)\" will produce the string literal \"$(VAR_NAME)\". Escaped references will never be expanded, regardless of whether the variable exists or not. Defaults to \"\"."
                                type: string
                              valueFrom:
                                description: >-
                                  Source for the environment variable's value. Cannot be used if value is not
                                  empty.
                                properties:
                                  configMapKeyRef:
                                    description: Selects a key of a ConfigMap.
                                    properties:
                                      key:
                                        description: The key to select.
                                        type: string
                                      name:
                                        description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                                        type: string
                                      optional:
                                        description: Specify whether the ConfigMap or its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    - name
                                    type: object
                                  fieldRef:
                                    description: "Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`, spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs."
                                    properties:
                                      apiVersion:
                                        description: Version of the schema the FieldPath is written in terms of, defaults to "v1".
                                        type: string
                                      fieldPath:
                                        description: Path of the field to select in the specified API version.
                                        type: string
                                    required:
                                    - fieldPath
                                    type: object
                                  resourceFieldRef:
                                    description: "Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported."
                                    properties:
                                      containerName:
                                        description: "Container name: required for volumes, optional for env vars"
                                        type: string
                                      divisor:
                                        description: Specifies the output format of the exposed resources, defaults to "1"
                                        nullable: true
                                        x-kubernetes-int-or-string: true
                                      resource:
                                        description: "Required: resource to select"
                                        type: string
                                    required:
                                    - resource
                                    type: object
                                  secretKeyRef:
                                    description: Selects a key of a secret in the pod's namespace
                                    properties:
                                      key:
                                        description: The key of the secret to select from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    - name
                                    type: object
                                type: object
                            required:
                            - name
                            type: object
                          type: array
                        envFrom:
                          description: >-
                            List of sources to populate environment variables in the container. The keys
                            defined within a source must be a C_IDENTIFIER. All invalid keys will be reported
                            as an event when the container is starting. When a key exists in multiple sources,
                            the value associated with the last source will take precedence. Values defined
                            by an Env with a duplicate key will take precedence. Cannot be updated.
                          items:
                            description: EnvFromSource represents the source of a set of ConfigMaps or Secrets
                            properties:
                              configMapRef:
                                description: The ConfigMap to select from
                                properties:
                                  name:
                                    description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                                    type: string
                                  optional:
                                    description: Specify whether the ConfigMap must be defined
                                    type: boolean
                                required:
                                - name
                                type: object
                              prefix:
                                description: >-
                                  Optional text to prepend to the name of each environment variable. Must be a
                                  C_IDENTIFIER.
                                type: string
                              secretRef:
                                description: The Secret to select from
                                properties:
                                  name:
                                    description: "Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names"
                                    type: string
                                  optional:
                                    description: Specify whether the Secret must be defined
                                    type: boolean
                                required:
                                - name
                                type: object
                            type: object
                          type: array
                        image:
                          description: "Container image name. More info: https://kubernetes.io/docs/concepts/containers/images This field is optional to allow higher level config management to default or override container images in workload controllers like Deployments and StatefulSets."
                          type: string
                        imagePullPolicy:
                          description: "Image pull policy. One of Always, Never, IfNotPresent. Defaults to Always if :latest tag is specified, or IfNotPresent otherwise. Cannot be updated. More info: https://kubernetes.io/docs/concepts/containers/images#updating-images"
                          type: string
                        lifecycle:
                          description: >-
                            Actions that the management system should take in response to container
                            lifecycle events. Cannot be updated.
                          properties:
                            postStart:
                              description: "PostStart is called immediately after a container is created. If the handler fails, the container is terminated and restarted according to its restart policy. Other management of the container blocks until the hook completes. More info: https://kubernetes.io/docs/concepts/containers/container-lifecycle-hooks/#container-hooks"
                              properties:
                                exec:
                                  description: Exec specifies a command to execute in the container.
                                  properties:
                                    command:
                                      description: >-
                                        Command is the command line to execute inside the container, the working
                                        directory for the command  is root ('/') in the container's filesystem. The command is
                                        simply exec'd, it is not run inside a shell, so traditional shell instructions
                                        ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                        shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                httpGet:
                                  description: HTTPGet specifies an HTTP GET request to perform.
                                  properties:
                                    host:
                                      description: >-
                                        Host name to connect to, defaults to the pod IP. You probably want to set
                                        "Host" in httpHeaders instead.
                                      type: string
                                    httpHeaders:
                                      description: Custom headers to set in the request. HTTP allows repeated headers.
                                      items:
                                        description: HTTPHeader describes a custom header to be used in HTTP probes
                                        properties:
                                          name:
                                            description: >-
                                              The header field name. This will be canonicalized upon output, so case-variant
                                              names will be understood as the same header.
                                            type: string
                                          value:
                                            description: The header field value
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      description: Path to access on the HTTP server.
                                      type: string
                                    port:
                                      description: >-
                                        Name or number of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                    scheme:
                                      description: Scheme to use for connecting to the host. Defaults to HTTP.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                sleep:
                                  description: Sleep represents a duration that the container should sleep.
                                  properties:
                                    seconds:
                                      description: Seconds is the number of seconds to sleep.
                                      format: int64
                                      type: integer
                                  required:
                                  - seconds
                                  type: object
                                tcpSocket:
                                  description: >-
                                    Deprecated. TCPSocket is NOT supported as a LifecycleHandler and kept for
                                    backward compatibility. There is no validation of this field and lifecycle hooks will
                                    fail at runtime when it is specified.
                                  properties:
                                    host:
                                      description: "Optional: Host name to connect to, defaults to the pod IP."
                                      type: string
                                    port:
                                      description: >-
                                        Number or name of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                              type: object
                            preStop:
                              description: "PreStop is called immediately before a container is terminated due to an API request or management event such as liveness/startup probe failure, preemption, resource contention, etc. The handler is not called if the container crashes or exits. The Pod's termination grace period countdown begins before the PreStop hook is executed. Regardless of the outcome of the handler, the container will eventually terminate within the Pod's termination grace period (unless delayed by finalizers). Other management of the container blocks until the hook completes or until the termination grace period is reached. More info: https://kubernetes.io/docs/concepts/containers/container-lifecycle-hooks/#container-hooks"
                              properties:
                                exec:
                                  description: Exec specifies a command to execute in the container.
                                  properties:
                                    command:
                                      description: >-
                                        Command is the command line to execute inside the container, the working
                                        directory for the command  is root ('/') in the container's filesystem. The command is
                                        simply exec'd, it is not run inside a shell, so traditional shell instructions
                                        ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                        shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                httpGet:
                                  description: HTTPGet specifies an HTTP GET request to perform.
                                  properties:
                                    host:
                                      description: >-
                                        Host name to connect to, defaults to the pod IP. You probably want to set
                                        "Host" in httpHeaders instead.
                                      type: string
                                    httpHeaders:
                                      description: Custom headers to set in the request. HTTP allows repeated headers.
                                      items:
                                        description: HTTPHeader describes a custom header to be used in HTTP probes
                                        properties:
                                          name:
                                            description: >-
                                              The header field name. This will be canonicalized upon output, so case-variant
                                              names will be understood as the same header.
                                            type: string
                                          value:
                                            description: The header field value
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      description: Path to access on the HTTP server.
                                      type: string
                                    port:
                                      description: >-
                                        Name or number of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                    scheme:
                                      description: Scheme to use for connecting to the host. Defaults to HTTP.
                                      type: string
                                  required:
                                  - port
                                  type: object
                                sleep:
                                  description: Sleep represents a duration that the container should sleep.
                                  properties:
                                    seconds:
                                      description: Seconds is the number of seconds to sleep.
                                      format: int64
                                      type: integer
                                  required:
                                  - seconds
                                  type: object
                                tcpSocket:
                                  description: >-
                                    Deprecated. TCPSocket is NOT supported as a LifecycleHandler and kept for
                                    backward compatibility. There is no validation of this field and lifecycle hooks will
                                    fail at runtime when it is specified.
                                  properties:
                                    host:
                                      description: "Optional: Host name to connect to, defaults to the pod IP."
                                      type: string
                                    port:
                                      description: >-
                                        Number or name of the port to access on the container. Number must be in the
                                        range 1 to 65535. Name must be an IANA_SVC_NAME.
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                              type: object
                            stopSignal:
                              description: >-
                                StopSignal defines which signal will be sent to a container when it is being
                                stopped. If not specified, the default is defined by the container runtime in use.
                                StopSignal can only be set for Pods with a non-empty .spec.os.name
                              type: string
                          type: object
                        livenessProbe:
                          description: "Periodic probe of container liveness. Container will be restarted if the probe fails. Cannot be updated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                          properties:
                            exec:
                              description: Exec specifies a command to execute in the container.
                              properties:
                                command:
                                  description: >-
                                    Command is the command line to execute inside the container, the working
                                    directory for the command  is root ('/') in the container's filesystem. The command is
                                    simply exec'd, it is not run inside a shell, so traditional shell instructions
                                    ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                    shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            failureThreshold:
                              description: >-
                                Minimum consecutive failures for the probe to be considered failed after having
                                succeeded. Defaults to 3. Minimum value is 1.
                              format: int32
                              type: integer
                            grpc:
                              description: GRPC specifies a GRPC HealthCheckRequest.
                              properties:
                                port:
                                  description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                  format: int32
                                  type: integer
                                service:
                                  description: |-
                                    Service is the name of the service to place in the gRPC HealthCheckRequest (see https://github.com/grpc/grpc/blob/master/doc/health-checking.md).

                                    If this is not specified, the default behavior is defined by gRPC.
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              description: HTTPGet specifies an HTTP GET request to perform.
                              properties:
                                host:
                                  description: >-
                                    Host name to connect to, defaults to the pod IP. You probably want to set
                                    "Host" in httpHeaders instead.
                                  type: string
                                httpHeaders:
                                  description: Custom headers to set in the request. HTTP allows repeated headers.
                                  items:
                                    description: HTTPHeader describes a custom header to be used in HTTP probes
                                    properties:
                                      name:
                                        description: >-
                                          The header field name. This will be canonicalized upon output, so case-variant
                                          names will be understood as the same header.
                                        type: string
                                      value:
                                        description: The header field value
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                path:
                                  description: Path to access on the HTTP server.
                                  type: string
                                port:
                                  description: >-
                                    Name or number of the port to access on the container. Number must be in the
                                    range 1 to 65535. Name must be an IANA_SVC_NAME.
                                  x-kubernetes-int-or-string: true
                                scheme:
                                  description: Scheme to use for connecting to the host. Defaults to HTTP.
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                              format: int32
                              type: integer
                            periodSeconds:
                              description: >-
                                How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                                value is 1.
                              format: int32
                              type: integer
                            successThreshold:
                              description: >-
                                Minimum consecutive successes for the probe to be considered successful after
                                having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                                1.
                              format: int32
                              type: integer
                            tcpSocket:
                              description: TCPSocket specifies a connection to a TCP port.
                              properties:
                                host:
                                  description: "Optional: Host name to connect to, defaults to the pod IP."
                                  type: string
                                port:
                                  description: >-
                                    Number or name of the port to access on the container. Number must be in the
                                    range 1 to 65535. Name must be an IANA_SVC_NAME.
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              description: >-
                                Optional duration in seconds the pod needs to terminate gracefully upon probe
                                failure. The grace period is the duration in seconds after the processes running
                                in the pod are sent a termination signal and the time when the processes are
                                forcibly halted with a kill signal. Set this value longer than the expected cleanup
                                time for your process. If this value is nil, the pod's
                                terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                                spec. Value must be non-negative integer. The value zero indicates stop immediately
                                via the kill signal (no opportunity to shut down). This is a beta field and
                                requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                                spec.terminationGracePeriodSeconds is used if unset.
                              format: int64
                              type: integer
                            timeoutSeconds:
                              description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                              format: int32
                              type: integer
                          type: object
                        name:
                          description: >-
                            Name of the container specified as a DNS_LABEL. Each container in a pod must
                            have a unique name (DNS_LABEL). Cannot be updated.
                          type: string
                        ports:
                          description: >-
                            List of ports to expose from the container. Not specifying a port here DOES NOT
                            prevent that port from being exposed. Any port which is listening on the default
                            "0.0.0.0" address inside a container will be accessible from the network.
                            Modifying this array with strategic merge patch may corrupt the data. For more
                            information See https://github.com/kubernetes/kubernetes/issues/108255. Cannot be updated.
                          items:
                            description: ContainerPort represents a network port in a single container.
                            properties:
                              containerPort:
                                description: >-
                                  Number of port to expose on the pod's IP address. This must be a valid port
                                  number, 0 < x < 65536.
                                format: int32
                                type: integer
                              hostIP:
                                description: What host IP to bind the external port to.
                                type: string
                              hostPort:
                                description: >-
                                  Number of port to expose on the host. If specified, this must be a valid port
                                  number, 0 < x < 65536. If HostNetwork is specified, this must match ContainerPort.
                                  Most containers do not need this.
                                format: int32
                                type: integer
                              name:
                                description: >-
                                  If specified, this must be an IANA_SVC_NAME and unique within the pod. Each
                                  named port in a pod must have a unique name. Name for the port that can be referred
                                  to by services.
                                type: string
                              protocol:
                                description: Protocol for port. Must be UDP, TCP, or SCTP. Defaults to "TCP".
                                type: string
                            required:
                            - containerPort
                            type: object
                          type: array
                        readinessProbe:
                          description: "Periodic probe of container service readiness. Container will be removed from service endpoints if the probe fails. Cannot be updated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                          properties:
                            exec:
                              description: Exec specifies a command to execute in the container.
                              properties:
                                command:
                                  description: >-
                                    Command is the command line to execute inside the container, the working
                                    directory for the command  is root ('/') in the container's filesystem. The command is
                                    simply exec'd, it is not run inside a shell, so traditional shell instructions
                                    ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                    shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            failureThreshold:
                              description: >-
                                Minimum consecutive failures for the probe to be considered failed after having
                                succeeded. Defaults to 3. Minimum value is 1.
                              format: int32
                              type: integer
                            grpc:
                              description: GRPC specifies a GRPC HealthCheckRequest.
                              properties:
                                port:
                                  description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                  format: int32
                                  type: integer
                                service:
                                  description: |-
                                    Service is the name of the service to place in the gRPC HealthCheckRequest (see https://github.com/grpc/grpc/blob/master/doc/health-checking.md).

                                    If this is not specified, the default behavior is defined by gRPC.
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              description: HTTPGet specifies an HTTP GET request to perform.
                              properties:
                                host:
                                  description: >-
                                    Host name to connect to, defaults to the pod IP. You probably want to set
                                    "Host" in httpHeaders instead.
                                  type: string
                                httpHeaders:
                                  description: Custom headers to set in the request. HTTP allows repeated headers.
                                  items:
                                    description: HTTPHeader describes a custom header to be used in HTTP probes
                                    properties:
                                      name:
                                        description: >-
                                          The header field name. This will be canonicalized upon output, so case-variant
                                          names will be understood as the same header.
                                        type: string
                                      value:
                                        description: The header field value
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                path:
                                  description: Path to access on the HTTP server.
                                  type: string
                                port:
                                  description: >-
                                    Name or number of the port to access on the container. Number must be in the
                                    range 1 to 65535. Name must be an IANA_SVC_NAME.
                                  x-kubernetes-int-or-string: true
                                scheme:
                                  description: Scheme to use for connecting to the host. Defaults to HTTP.
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                              format: int32
                              type: integer
                            periodSeconds:
                              description: >-
                                How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                                value is 1.
                              format: int32
                              type: integer
                            successThreshold:
                              description: >-
                                Minimum consecutive successes for the probe to be considered successful after
                                having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                                1.
                              format: int32
                              type: integer
                            tcpSocket:
                              description: TCPSocket specifies a connection to a TCP port.
                              properties:
                                host:
                                  description: "Optional: Host name to connect to, defaults to the pod IP."
                                  type: string
                                port:
                                  description: >-
                                    Number or name of the port to access on the container. Number must be in the
                                    range 1 to 65535. Name must be an IANA_SVC_NAME.
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              description: >-
                                Optional duration in seconds the pod needs to terminate gracefully upon probe
                                failure. The grace period is the duration in seconds after the processes running
                                in the pod are sent a termination signal and the time when the processes are
                                forcibly halted with a kill signal. Set this value longer than the expected cleanup
                                time for your process. If this value is nil, the pod's
                                terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                                spec. Value must be non-negative integer. The value zero indicates stop immediately
                                via the kill signal (no opportunity to shut down). This is a beta field and
                                requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                                spec.terminationGracePeriodSeconds is used if unset.
                              format: int64
                              type: integer
                            timeoutSeconds:
                              description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                              format: int32
                              type: integer
                          type: object
                        resizePolicy:
                          description: Resources resize policy for the container.
                          items:
                            description: ContainerResizePolicy represents resource resize policy for the container.
                            properties:
                              resourceName:
                                description: "Name of the resource to which this resource resize policy applies. Supported values: cpu, memory."
                                type: string
                              restartPolicy:
                                description: >-
                                  Restart policy to apply when specified resource is resized. If not specified,
                                  it defaults to NotRequired.
                                type: string
                            required:
                            - resourceName
                            - restartPolicy
                            type: object
                          type: array
                        resources:
                          description: "Compute Resources required by this container. Cannot be updated. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                          properties:
                            claims:
                              description: |-
                                Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.

                                This is an alpha field and requires enabling the DynamicResourceAllocation feature gate.

                                This field is immutable. It can only be set for containers.
                              items:
                                description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                                properties:
                                  name:
                                    description: >-
                                      Name must match the name of one entry in pod.spec.resourceClaims of the Pod
                                      where this field is used. It makes that resource available inside a container.
                                    type: string
                                  request:
                                    description: >-
                                      Request is the name chosen for a request in the referenced claim. If empty,
                                      everything from the claim is made available, otherwise only the result of this
                                      request.
                                    type: string
                                required:
                                - name
                                type: object
                              type: array
                            limits:
                              additionalProperties:
                                description: |-
                                  Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                                  The serialization format is:

                                  ``` <quantity>        ::= <signedNumber><suffix>

                                  	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                                  <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                                  	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                                  <decimalSI>       ::= m | "" | k | M | G | T | P | E

                                  	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                                  <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                                  No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                                  When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                                  Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                                  - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                                  The sign will be omitted unless the number is negative.

                                  Examples:

                                  - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                                  Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                                  Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                                  This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                                x-kubernetes-int-or-string: true
                              description: "Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                              type: object
                            requests:
                              additionalProperties:
                                description: |-
                                  Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                                  The serialization format is:

                                  ``` <quantity>        ::= <signedNumber><suffix>

                                  	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                                  <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                                  	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                                  <decimalSI>       ::= m | "" | k | M | G | T | P | E

                                  	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                                  <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                                  No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                                  When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                                  Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                                  - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                                  The sign will be omitted unless the number is negative.

                                  Examples:

                                  - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                                  Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                                  Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                                  This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                                x-kubernetes-int-or-string: true
                              description: "Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                              type: object
                          type: object
                        restartPolicy:
                          description: "RestartPolicy defines the restart behavior of individual containers in a pod. This field may only be set for init containers, and the only allowed value is \"Always\". For non-init containers or when this field is not specified, the restart behavior is defined by the Pod's restart policy and the container type. Setting the RestartPolicy as \"Always\" for the init container will have the following effect: this init container will be continually restarted on exit until all regular containers have terminated. Once all regular containers have completed, all init containers with restartPolicy \"Always\" will be shut down. This lifecycle differs from normal init containers and is often referred to as a \"sidecar\" container. Although this init container still starts in the init container sequence, it does not wait for the container to complete before proceeding to the next init container. Instead, the next init container starts immediately after this init container is started, or after any startupProbe has successfully completed."
                          type: string
                        securityContext:
                          description: "SecurityContext defines the security options the container should be run with. If set, the fields of SecurityContext override the equivalent fields of PodSecurityContext. More info: https://kubernetes.io/docs/tasks/configure-pod-container/security-context/"
                          properties:
                            allowPrivilegeEscalation:
                              description: "AllowPrivilegeEscalation controls whether a process can gain more privileges than its parent process. This bool directly controls if the no_new_privs flag will be set on the container process. AllowPrivilegeEscalation is true always when the container is: 1) run as Privileged 2) has CAP_SYS_ADMIN Note that this field cannot be set when spec.os.name is windows."
                              type: boolean
                            appArmorProfile:
                              description: >-
                                appArmorProfile is the AppArmor options to use by this container. If set, this
                                profile overrides the pod's appArmorProfile. Note that this field cannot be set
                                when spec.os.name is windows.
                              properties:
                                localhostProfile:
                                  description: >-
                                    localhostProfile indicates a profile loaded on the node that should be used.
                                    The profile must be preconfigured on the node to work. Must match the loaded name
                                    of the profile. Must be set if and only if type is "Localhost".
                                  type: string
                                type:
                                  description: "type indicates which kind of AppArmor profile will be applied. Valid options are:   Localhost - a profile pre-loaded on the node.   RuntimeDefault - the container runtime's default profile.   Unconfined - no AppArmor enforcement."
                                  type: string
                              required:
                              - type
                              type: object
                            capabilities:
                              description: >-
                                The capabilities to add/drop when running containers. Defaults to the default
                                set of capabilities granted by the container runtime. Note that this field cannot
                                be set when spec.os.name is windows.
                              properties:
                                add:
                                  description: Added capabilities
                                  items:
                                    type: string
                                  type: array
                                drop:
                                  description: Removed capabilities
                                  items:
                                    type: string
                                  type: array
                              type: object
                            privileged:
                              description: >-
                                Run container in privileged mode. Processes in privileged containers are
                                essentially equivalent to root on the host. Defaults to false. Note that this field
                                cannot be set when spec.os.name is windows.
                              type: boolean
                            procMount:
                              description: >-
                                procMount denotes the type of proc mount to use for the containers. The default
                                value is Default which uses the container runtime defaults for readonly paths
                                and masked paths. This requires the ProcMountType feature flag to be enabled. Note
                                that this field cannot be set when spec.os.name is windows.
                              type: string
                            readOnlyRootFilesystem:
                              description: >-
                                Whether this container has a read-only root filesystem. Default is false. Note
                                that this field cannot be set when spec.os.name is windows.
                              type: boolean
                            runAsGroup:
                              description: >-
                                The GID to run the entrypoint of the container process. Uses runtime default if
                                unset. May also be set in PodSecurityContext.  If set in both SecurityContext
                                and PodSecurityContext, the value specified in SecurityContext takes precedence.
                                Note that this field cannot be set when spec.os.name is windows.
                              format: int64
                              type: integer
                            runAsNonRoot:
                              description: >-
                                Indicates that the container must run as a non-root user. If true, the Kubelet
                                will validate the image at runtime to ensure that it does not run as UID 0 (root)
                                and fail to start the container if it does. If unset or false, no such
                                validation will be performed. May also be set in PodSecurityContext.  If set in both
                                SecurityContext and PodSecurityContext, the value specified in SecurityContext takes
                                precedence.
                              type: boolean
                            runAsUser:
                              description: >-
                                The UID to run the entrypoint of the container process. Defaults to user
                                specified in image metadata if unspecified. May also be set in PodSecurityContext.  If
                                set in both SecurityContext and PodSecurityContext, the value specified in
                                SecurityContext takes precedence. Note that this field cannot be set when spec.os.name
                                is windows.
                              format: int64
                              type: integer
                            seLinuxOptions:
                              description: >-
                                The SELinux context to be applied to the container. If unspecified, the
                                container runtime will allocate a random SELinux context for each container.  May also
                                be set in PodSecurityContext.  If set in both SecurityContext and
                                PodSecurityContext, the value specified in SecurityContext takes precedence. Note that this field
                                cannot be set when spec.os.name is windows.
                              properties:
                                level:
                                  description: Level is SELinux level label that applies to the container.
                                  type: string
                                role:
                                  description: Role is a SELinux role label that applies to the container.
                                  type: string
                                type:
                                  description: Type is a SELinux type label that applies to the container.
                                  type: string
                                user:
                                  description: User is a SELinux user label that applies to the container.
                                  type: string
                              type: object
                            seccompProfile:
                              description: >-
                                The seccomp options to use by this container. If seccomp options are provided
                                at both the pod & container level, the container options override the pod options.
                                Note that this field cannot be set when spec.os.name is windows.
                              properties:
                                localhostProfile:
                                  description: >-
                                    localhostProfile indicates a profile defined in a file on the node should be
                                    used. The profile must be preconfigured on the node to work. Must be a descending
                                    path, relative to the kubelet's configured seccomp profile location. Must be set
                                    if type is "Localhost". Must NOT be set for any other type.
                                  type: string
                                type:
                                  description: |-
                                    type indicates which kind of seccomp profile will be applied. Valid options are:

                                    Localhost - a profile defined in a file on the node should be used. RuntimeDefault - the container runtime default profile should be used. Unconfined - no profile should be applied.
                                  type: string
                              required:
                              - type
                              type: object
                            windowsOptions:
                              description: >-
                                The Windows specific settings applied to all containers. If unspecified, the
                                options from the PodSecurityContext will be used. If set in both SecurityContext
                                and PodSecurityContext, the value specified in SecurityContext takes precedence.
                                Note that this field cannot be set when spec.os.name is linux.
                              properties:
                                gmsaCredentialSpec:
                                  description: >-
                                    GMSACredentialSpec is where the GMSA admission webhook
                                    (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the GMSA credential spec named
                                    by the GMSACredentialSpecName field.
                                  type: string
                                gmsaCredentialSpecName:
                                  description: GMSACredentialSpecName is the name of the GMSA credential spec to use.
                                  type: string
                                hostProcess:
                                  description: >-
                                    HostProcess determines if a container should be run as a 'Host Process'
                                    container. All of a Pod's containers must have the same effective HostProcess value (it
                                    is not allowed to have a mix of HostProcess containers and non-HostProcess
                                    containers). In addition, if HostProcess is true then HostNetwork must also be set to
                                    true.
                                  type: boolean
                                runAsUserName:
                                  description: >-
                                    The UserName in Windows to run the entrypoint of the container process.
                                    Defaults to the user specified in image metadata if unspecified. May also be set in
                                    PodSecurityContext. If set in both SecurityContext and PodSecurityContext, the value
                                    specified in SecurityContext takes precedence.
                                  type: string
                              type: object
                          type: object
                        startupProbe:
                          description: "StartupProbe indicates that the Pod has successfully initialized. If specified, no other probes are executed until this completes successfully. If this probe fails, the Pod will be restarted, just as if the livenessProbe failed. This can be used to provide different probe parameters at the beginning of a Pod's lifecycle, when it might take a long time to load data or warm a cache, than during steady-state operation. This cannot be updated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                          properties:
                            exec:
                              description: Exec specifies a command to execute in the container.
                              properties:
                                command:
                                  description: >-
                                    Command is the command line to execute inside the container, the working
                                    directory for the command  is root ('/') in the container's filesystem. The command is
                                    simply exec'd, it is not run inside a shell, so traditional shell instructions
                                    ('|', etc) won't work. To use a shell, you need to explicitly call out to that
                                    shell. Exit status of 0 is treated as live/healthy and non-zero is unhealthy.
                                  items:
                                    type: string
                                  type: array
                              type: object
                            failureThreshold:
                              description: >-
                                Minimum consecutive failures for the probe to be considered failed after having
                                succeeded. Defaults to 3. Minimum value is 1.
                              format: int32
                              type: integer
                            grpc:
                              description: GRPC specifies a GRPC HealthCheckRequest.
                              properties:
                                port:
                                  description: Port number of the gRPC service. Number must be in the range 1 to 65535.
                                  format: int32
                                  type: integer
                                service:
                                  description: |-
                                    Service is the name of the service to place in the gRPC HealthCheckRequest (see https://github.com/grpc/grpc/blob/master/doc/health-checking.md).

                                    If this is not specified, the default behavior is defined by gRPC.
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              description: HTTPGet specifies an HTTP GET request to perform.
                              properties:
                                host:
                                  description: >-
                                    Host name to connect to, defaults to the pod IP. You probably want to set
                                    "Host" in httpHeaders instead.
                                  type: string
                                httpHeaders:
                                  description: Custom headers to set in the request. HTTP allows repeated headers.
                                  items:
                                    description: HTTPHeader describes a custom header to be used in HTTP probes
                                    properties:
                                      name:
                                        description: >-
                                          The header field name. This will be canonicalized upon output, so case-variant
                                          names will be understood as the same header.
                                        type: string
                                      value:
                                        description: The header field value
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                path:
                                  description: Path to access on the HTTP server.
                                  type: string
                                port:
                                  description: >-
                                    Name or number of the port to access on the container. Number must be in the
                                    range 1 to 65535. Name must be an IANA_SVC_NAME.
                                  x-kubernetes-int-or-string: true
                                scheme:
                                  description: Scheme to use for connecting to the host. Defaults to HTTP.
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              description: "Number of seconds after the container has started before liveness probes are initiated. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                              format: int32
                              type: integer
                            periodSeconds:
                              description: >-
                                How often (in seconds) to perform the probe. Default to 10 seconds. Minimum
                                value is 1.
                              format: int32
                              type: integer
                            successThreshold:
                              description: >-
                                Minimum consecutive successes for the probe to be considered successful after
                                having failed. Defaults to 1. Must be 1 for liveness and startup. Minimum value is
                                1.
                              format: int32
                              type: integer
                            tcpSocket:
                              description: TCPSocket specifies a connection to a TCP port.
                              properties:
                                host:
                                  description: "Optional: Host name to connect to, defaults to the pod IP."
                                  type: string
                                port:
                                  description: >-
                                    Number or name of the port to access on the container. Number must be in the
                                    range 1 to 65535. Name must be an IANA_SVC_NAME.
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              description: >-
                                Optional duration in seconds the pod needs to terminate gracefully upon probe
                                failure. The grace period is the duration in seconds after the processes running
                                in the pod are sent a termination signal and the time when the processes are
                                forcibly halted with a kill signal. Set this value longer than the expected cleanup
                                time for your process. If this value is nil, the pod's
                                terminationGracePeriodSeconds will be used. Otherwise, this value overrides the value provided by the pod
                                spec. Value must be non-negative integer. The value zero indicates stop immediately
                                via the kill signal (no opportunity to shut down). This is a beta field and
                                requires enabling ProbeTerminationGracePeriod feature gate. Minimum value is 1.
                                spec.terminationGracePeriodSeconds is used if unset.
                              format: int64
                              type: integer
                            timeoutSeconds:
                              description: "Number of seconds after which the probe times out. Defaults to 1 second. Minimum value is 1. More info: https://kubernetes.io/docs/concepts/workloads/pods/pod-lifecycle#container-probes"
                              format: int32
                              type: integer
                          type: object
                        stdin:
                          description: >-
                            Whether this container should allocate a buffer for stdin in the container
                            runtime. If this is not set, reads from stdin in the container will always result in
                            EOF. Default is false.
                          type: boolean
                        stdinOnce:
                          description: >-
                            Whether the container runtime should close the stdin channel after it has been
                            opened by a single attach. When stdin is true the stdin stream will remain open
                            across multiple attach sessions. If stdinOnce is set to true, stdin is opened on
                            container start, is empty until the first client attaches to stdin, and then
                            remains open and accepts data until the client disconnects, at which time stdin is
                            closed and remains closed until the container is restarted. If this flag is false, a
                            container processes that reads from stdin will never receive an EOF. Default is
                            false
                          type: boolean
                        terminationMessagePath:
                          description: "Optional: Path at which the file to which the container's termination message will be written is mounted into the container's filesystem. Message written is intended to be brief final status, such as an assertion failure message. Will be truncated by the node if greater than 4096 bytes. The total message length across all containers will be limited to 12kb. Defaults to /dev/termination-log. Cannot be updated."
                          type: string
                        terminationMessagePolicy:
                          description: >-
                            Indicate how the termination message should be populated. File will use the
                            contents of terminationMessagePath to populate the container status message on both
                            success and failure. FallbackToLogsOnError will use the last chunk of container
                            log output if the termination message file is empty and the container exited with
                            an error. The log output is limited to 2048 bytes or 80 lines, whichever is
                            smaller. Defaults to File. Cannot be updated.
                          type: string
                        tty:
                          description: >-
                            Whether this container should allocate a TTY for itself, also requires 'stdin'
                            to be true. Default is false.
                          type: boolean
                        volumeDevices:
                          description: volumeDevices is the list of block devices to be used by the container.
                          items:
                            description: volumeDevice describes a mapping of a raw block device within a container.
                            properties:
                              devicePath:
                                description: >-
                                  devicePath is the path inside of the container that the device will be mapped
                                  to.
                                type: string
                              name:
                                description: name must match the name of a persistentVolumeClaim in the pod
                                type: string
                            required:
                            - devicePath
                            - name
                            type: object
                          type: array
                        volumeMounts:
                          description: Pod volumes to mount into the container's filesystem. Cannot be updated.
                          items:
                            description: VolumeMount describes a mounting of a Volume within a container.
                            properties:
                              mountPath:
                                description: >-
                                  Path within the container at which the volume should be mounted.  Must not
                                  contain ':'.
                                type: string
                              mountPropagation:
                                description: >-
                                  mountPropagation determines how mounts are propagated from the host to
                                  container and the other way around. When not set, MountPropagationNone is used. This
                                  field is beta in 1.10. When RecursiveReadOnly is set to IfPossible or to Enabled,
                                  MountPropagation must be None or unspecified (which defaults to None).
                                type: string
                              name:
                                description: This must match the Name of a Volume.
                                type: string
                              readOnly:
                                description: >-
                                  Mounted read-only if true, read-write otherwise (false or unspecified).
                                  Defaults to false.
                                type: boolean
                              recursiveReadOnly:
                                description: |-
                                  RecursiveReadOnly specifies whether read-only mounts should be handled recursively.

                                  If ReadOnly is false, this field has no meaning and must be unspecified.

                                  If ReadOnly is true, and this field is set to Disabled, the mount is not made recursively read-only.  If this field is set to IfPossible, the mount is made recursively read-only, if it is supported by the container runtime.  If this field is set to Enabled, the mount is made recursively read-only if it is supported by the container runtime, otherwise the pod will not be started and an error will be generated to indicate the reason.

                                  If this field is set to IfPossible or Enabled, MountPropagation must be set to None (or be unspecified, which defaults to None).

                                  If this field is not specified, it is treated as an equivalent of Disabled.
                                type: string
                              subPath:
                                description: >-
                                  Path within the volume from which the container's volume should be mounted.
                                  Defaults to "" (volume's root).
                                type: string
                              subPathExpr:
                                description: >-
                                  Expanded path within the volume from which the container's volume should be
                                  mounted. Behaves similarly to SubPath but environment variable references
                                  $(VAR_NAME) are expanded using the container's environment. Defaults to "" (volume's root).
                                  SubPathExpr and SubPath are mutually exclusive.
                                type: string
                            required:
                            - mountPath
                            - name
                            type: object
                          type: array
                        workingDir:
                          description: >-
                            Container's working directory. If not specified, the container runtime's
                            default will be used, which might be configured in the container image. Cannot be
                            updated.
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-validations:
                    - message: "the container name etcd is the operator's: give the sidecar another name"
                      rule: self.all(sidecar, sidecar.name != 'etcd')
                  tolerations:
                    description: "The Pods' tolerations. Members also tolerate a node that is not ready or unreachable, without limit, unless a toleration here names that taint: selfHeal.nodeLostAfter decides when to give up on a node."
                    items:
                      description: >-
                        The pod this Toleration is attached to tolerates any taint that matches the
                        triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: >-
                            Effect indicates the taint effect to match. Empty means match all taint
                            effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: >-
                            Key is the taint key that the toleration applies to. Empty means match all
                            taint keys. If the key is empty, operator must be Exists; this combination means to
                            match all values and all keys.
                          type: string
                        operator:
                          description: >-
                            Operator represents a key's relationship to the value. Valid operators are
                            Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so
                            that a pod can tolerate all taints of a particular category.
                          type: string
                        tolerationSeconds:
                          description: >-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                            default, it is not set, which means tolerate the taint forever (do not evict). Zero
                            and negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: >-
                            Value is the taint value the toleration matches to. If the operator is Exists,
                            the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    type: array
                  topologySpreadConstraints:
                    description: >-
                      The Pods' topology spread. Unless set, members prefer different zones. A
                      constraint with no labelSelector selects the cluster's members.
                    items:
                      description: >-
                        TopologySpreadConstraint specifies how to spread matching pods among the given
                        topology.
                      properties:
                        labelSelector:
                          description: >-
                            LabelSelector is used to find matching pods. Pods that match this label
                            selector are counted to determine the number of pods in their corresponding topology
                            domain.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                        matchLabelKeys:
                          description: |-
                            MatchLabelKeys is a set of pod label keys to select the pods over which spreading will be calculated. The keys are used to lookup values from the incoming pod labels, those key-value labels are ANDed with labelSelector to select the group of existing pods over which spreading will be calculated for the incoming pod. The same key is forbidden to exist in both MatchLabelKeys and LabelSelector. MatchLabelKeys cannot be set when LabelSelector isn't set. Keys that don't exist in the incoming pod labels will be ignored. A null or empty list means only match against labelSelector.

                            This is a beta field and requires the MatchLabelKeysInPodTopologySpread feature gate to be enabled (enabled by default).
                          items:
                            type: string
                          type: array
                        maxSkew:
                          description: "MaxSkew describes the degree to which pods may be unevenly distributed. When `whenUnsatisfiable=DoNotSchedule`, it is the maximum permitted difference between the number of matching pods in the target topology and the global minimum. The global minimum is the minimum number of matching pods in an eligible domain or zero if the number of eligible domains is less than MinDomains. For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same labelSelector spread as 2/2/1: In this case, the global minimum is 1. | zone1 | zone2 | zone3 | |  P P  |  P P  |   P   | - if MaxSkew is 1, incoming pod can only be scheduled to zone3 to become 2/2/2; scheduling it onto zone1(zone2) would make the ActualSkew(3-1) on zone1(zone2) violate MaxSkew(1). - if MaxSkew is 2, incoming pod can be scheduled onto any zone. When `whenUnsatisfiable=ScheduleAnyway`, it is used to give higher precedence to topologies that satisfy it. It's a required field. Default value is 1 and 0 is not allowed."
                          format: int32
                          type: integer
                        minDomains:
                          description: |-
                            MinDomains indicates a minimum number of eligible domains. When the number of eligible domains with matching topology keys is less than minDomains, Pod Topology Spread treats "global minimum" as 0, and then the calculation of Skew is performed. And when the number of eligible domains with matching topology keys equals or greater than minDomains, this value has no effect on scheduling. As a result, when the number of eligible domains is less than minDomains, scheduler won't schedule more than maxSkew Pods to those domains. If value is nil, the constraint behaves as if MinDomains is equal to 1. Valid values are integers greater than 0. When value is not nil, WhenUnsatisfiable must be DoNotSchedule.

                            For example, in a 3-zone cluster, MaxSkew is set to 2, MinDomains is set to 5 and pods with the same labelSelector spread as 2/2/2: | zone1 | zone2 | zone3 | |  P P  |  P P  |  P P  | The number of domains is less than 5(MinDomains), so "global minimum" is treated as 0. In this situation, new pod with the same labelSelector cannot be scheduled, because computed skew will be 3(3 - 0) if new Pod is scheduled to any of the three zones, it will violate MaxSkew.
                          format: int32
                          type: integer
                        nodeAffinityPolicy:
                          description: |-
                            NodeAffinityPolicy indicates how we will treat Pod's nodeAffinity/nodeSelector when calculating pod topology spread skew. Options are: - Honor: only nodes matching nodeAffinity/nodeSelector are included in the calculations. - Ignore: nodeAffinity/nodeSelector are ignored. All nodes are included in the calculations.

                            If this value is nil, the behavior is equivalent to the Honor policy.
                          type: string
                        nodeTaintsPolicy:
                          description: |-
                            NodeTaintsPolicy indicates how we will treat node taints when calculating pod topology spread skew. Options are: - Honor: nodes without taints, along with tainted nodes for which the incoming pod has a toleration, are included. - Ignore: node taints are ignored. All nodes are included.

                            If this value is nil, the behavior is equivalent to the Ignore policy.
                          type: string
                        topologyKey:
                          description: >-
                            TopologyKey is the key of node labels. Nodes that have a label with this key
                            and identical values are considered to be in the same topology. We consider each
                            <key, value> as a "bucket", and try to put balanced number of pods into each
                            bucket. We define a domain as a particular instance of a topology. Also, we define an
                            eligible domain as a domain whose nodes meet the requirements of
                            nodeAffinityPolicy and nodeTaintsPolicy. e.g. If TopologyKey is "kubernetes.io/hostname", each
                            Node is a domain of that topology. And, if TopologyKey is
                            "topology.kubernetes.io/zone", each zone is a domain of that topology. It's a required field.
                          type: string
                        whenUnsatisfiable:
                          description: "WhenUnsatisfiable indicates how to deal with a pod if it doesn't satisfy the spread constraint. - DoNotSchedule (default) tells the scheduler not to schedule it. - ScheduleAnyway tells the scheduler to schedule the pod in any location,   but giving higher precedence to topologies that would help reduce the   skew. A constraint is considered \"Unsatisfiable\" for an incoming pod if and only if every possible node assignment for that pod would violate \"MaxSkew\" on some topology. For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same labelSelector spread as 3/1/1: | zone1 | zone2 | zone3 | | P P P |   P   |   P   | If WhenUnsatisfiable is set to DoNotSchedule, incoming pod can only be scheduled to zone2(zone3) to become 3/2/1(3/1/2) as ActualSkew(2-1) on zone2(zone3) satisfies MaxSkew(1). In other words, the cluster can still be imbalanced, but scheduler won't make it *more* imbalanced. It's a required field."
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      type: object
                    nullable: true
                    type: array
                  volumes:
                    description: More volumes, for sidecars to mount, written as in a Pod.
                    items:
                      properties:
                        name:
                          description: >-
                            The volume's name. data, ticket, peer-tls, server-tls, client-tls, tls-trust
                            and token-key are the operator's.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: "this volume name is the operator's: give the volume another name"
                            rule: "!(self in ['data', 'ticket', 'peer-tls', 'server-tls', 'client-tls', 'tls-trust', 'token-key'])"
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 32
                    type: array
                type: object
              replicas:
                default: 3
                description: "The number of voting members, from 0 to 9. 0 parks a PVC cluster: its Pods stop and its data stays."
                format: int32
                maximum: 9.0
                minimum: 0.0
                type: integer
              resources:
                default: {}
                description: >-
                  Resources of the etcd container. Unless set, it requests 100m of CPU and 256Mi
                  of memory, with no limits. For a Memory member, storage.size is added to the
                  memory limit and a quarter of it to the request.
                properties:
                  limits:
                    additionalProperties:
                      maxLength: 32
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a quantity that is not negative, such as 100m, 512Mi or 2G
                        rule: "type(self) == int ? self >= 0 : isQuantity(self) && !self.startsWith('-')"
                    description: The most the container may use, by resource name.
                    maxProperties: 8
                    type: object
                  requests:
                    additionalProperties:
                      maxLength: 32
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a quantity that is not negative, such as 100m, 512Mi or 2G
                        rule: "type(self) == int ? self >= 0 : isQuantity(self) && !self.startsWith('-')"
                    description: What the scheduler reserves, by resource name.
                    maxProperties: 8
                    type: object
                type: object
              selfHeal:
                default: {}
                description: When failed members are restarted or replaced.
                properties:
                  crashLoopRestarts:
                    default: 5
                    description: >-
                      A member that crashes for no recognised cause is replaced after this many
                      recent restarts.
                    format: int32
                    maximum: 1000.0
                    minimum: 1.0
                    type: integer
                  enabled:
                    default: true
                    description: >-
                      When false, faults are diagnosed and reported, and no member is restarted or
                      replaced for one. A PVC member whose Pod is gone still gets a new Pod.
                    type: boolean
                  joinTimeout:
                    default: 10m
                    description: How long a joining member may go without progress before it is replaced.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  keepCorruptVolumes:
                    default: 0
                    description: >-
                      How many PVCs of members that were replaced for corruption are kept for
                      inspection. The oldest go first.
                    format: int32
                    maximum: 10.0
                    minimum: 0.0
                    type: integer
                  nodeLostAfter:
                    default: 5m
                    description: >-
                      How long to wait for a lost node, or for a Pod that is stuck terminating,
                      before replacing the member.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  recoverQuorumAfter:
                    description: "After this long without quorum, and with a majority of the members dead, the operator creates an EtcdRecovery: from the most advanced survivor or, if all data is lost, from the newest EtcdSnapshot. Acknowledged writes may be lost. Unless set, it never does."
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  stableAfter:
                    default: 10m
                    description: "A member that has run this long has proven itself: its earlier restarts no longer count as recent, and its failure no longer counts as that of a fresh member."
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  unresponsiveAfter:
                    default: 1m
                    description: >-
                      How long a member may be frozen, or cut off from its peers, before it is
                      restarted, and then replaced.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                type: object
              service:
                default: {}
                description: The client Service, which has the cluster's name.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to add. They cannot replace the operator's own.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to add. They cannot replace the operator's own.
                    type: object
                  type:
                    default: ClusterIP
                    description: ClusterIP, NodePort or LoadBalancer.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                type: object
              spread:
                default: {}
                description: When voters that share a node or a zone are moved apart.
                properties:
                  after:
                    default: 1m
                    description: >-
                      How long a better node must have been open, with the cluster at rest, before a
                      voter is moved there.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  enabled:
                    default: true
                    description: When false, they are only reported, and the scheduler alone places members.
                    type: boolean
                type: object
              storage:
                default: {}
                description: Where members keep their data.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to add. They cannot replace the operator's own.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to add. They cannot replace the operator's own.
                    type: object
                  medium:
                    default: PVC
                    description: >-
                      PVC, or Memory for a tmpfs that lasts as long as the Pod. An empty string means
                      PVC.
                    enum:
                    - PVC
                    - Memory
                    - ""
                    type: string
                  size:
                    default: 8Gi
                    description: "The size of each member's volume. It can grow but not shrink: in place if the storage class allows, and otherwise by replacing the members. etcd's log alone takes about 128Mi."
                    maxLength: 32
                    nullable: true
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: size must be a quantity of at least 1M, such as 8Gi, 8G or a number of bytes
                      rule: >-
                        isQuantity(string(self)) && quantity(string(self)).compareTo(quantity('1M')) >=
                        0
                    - message: "size cannot shrink: keep the present size or give a larger one"
                      rule: "!isQuantity(string(self)) || !isQuantity(string(oldSelf)) || quantity(string(self)).compareTo(quantity(string(oldSelf))) >= 0"
                  storageClassName:
                    description: The storage class of the PVCs. Unless set, the default class.
                    nullable: true
                    type: string
                  whenDeleted:
                    default: Retain
                    description: "What becomes of the PVCs and certificates when the EtcdCluster is deleted: Retain or Delete."
                    enum:
                    - Retain
                    - Delete
                    type: string
                type: object
              suspend:
                default: false
                description: >-
                  Stops the operator from changing anything in this cluster. The status keeps
                  updating.
                type: boolean
              tls:
                default: {}
                description: How the peer and client ports are secured.
                properties:
                  caLifetime:
                    default: 87600h
                    description: >-
                      How long the next Managed CA lasts; at least 1m. It is rotated with a third of
                      that left.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  caOverlap:
                    default: 24h
                    description: >-
                      For how long an old CA stays trusted after the Secret <cluster>-client has
                      moved to the new one. Clients must read that Secret again within this time.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  certificateLifetime:
                    default: 8760h
                    description: >-
                      How long a certificate lasts; at least 10s. It is renewed with a third of that
                      left, with no restart. cert-manager is asked for at least 1h.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                  client:
                    default: {}
                    description: The client port, 2379.
                    properties:
                      allowPlaintext:
                        description: >-
                          Serves plain HTTP beside TLS on the same port, to anyone, so that clients can
                          move over one by one.
                        nullable: true
                        type: boolean
                      caSecretName:
                        description: "For CertManager and Provided: a Secret whose ca.crt is trusted, in place of the ca.crt beside each certificate."
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the cluster's namespace, such as my-etcd-tls
                          rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                      clientSecretName:
                        description: "For Provided: the Secret with the client certificate that the operator uses and puts in <cluster>-client. Needed while requireCertificate is true."
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the cluster's namespace, such as my-etcd-tls
                          rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                      dedicatedCA:
                        description: "For CertManager and Provided: the CA issues for this port of this cluster alone, so any of its certificates is let in. Otherwise a caller's certificate must carry this cluster's name, and a peer's must match its address."
                        nullable: true
                        type: boolean
                      extraSANs:
                        description: >-
                          More DNS names and IP addresses for the server's certificate, such as a load
                          balancer's.
                        items:
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: >-
                              each of extraSANs must be a DNS name or an IP address, with no scheme or port,
                              such as etcd.example.com
                            rule: >-
                              isIP(self) ||
                              self.lowerAscii().matches('^([*][.])?[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$')
                        maxItems: 64
                        type: array
                      issuerRef:
                        description: "For CertManager: the issuer to ask."
                        nullable: true
                        properties:
                          group:
                            description: The API group of an external issuer. Unless set, cert-manager.io.
                            maxLength: 253
                            nullable: true
                            type: string
                          kind:
                            description: >-
                              Unless set, Issuer, in the cluster's namespace. Or ClusterIssuer, or the kind
                              of an external issuer.
                            maxLength: 63
                            nullable: true
                            type: string
                          name:
                            description: Its name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      mode:
                        default: Managed
                        description: "Managed: from a CA that the operator makes for this port. CertManager: from issuerRef. Provided: from your Secrets. Disabled: plain HTTP. A running cluster can move between any two."
                        enum:
                        - Managed
                        - CertManager
                        - Provided
                        - Disabled
                        type: string
                      requireCertificate:
                        default: true
                        description: >-
                          Whether clients must show a certificate, such as the one in the Secret
                          <cluster>-client.
                        type: boolean
                      secretName:
                        description: "For Provided: the Secret with this port's tls.crt and tls.key, and with its CAs in ca.crt."
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the cluster's namespace, such as my-etcd-tls
                          rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .issuerRef
                      message: "mode CertManager needs issuerRef: name a cert-manager Issuer or ClusterIssuer"
                      rule: self.?mode.orValue('Managed') != 'CertManager' || has(self.issuerRef)
                    - fieldPath: .secretName
                      message: "mode Provided needs secretName: name a Secret with tls.crt, tls.key and ca.crt"
                      rule: self.?mode.orValue('Managed') != 'Provided' || has(self.secretName)
                    - fieldPath: .issuerRef
                      message: "issuerRef is for mode CertManager: set that mode, or remove issuerRef"
                      rule: "!has(self.issuerRef) || self.?mode.orValue('Managed') in ['CertManager']"
                    - fieldPath: .secretName
                      message: "secretName is for mode Provided: set that mode, or remove secretName"
                      rule: "!has(self.secretName) || self.?mode.orValue('Managed') in ['Provided']"
                    - fieldPath: .caSecretName
                      message: "caSecretName is for mode CertManager or Provided: set that mode, or remove caSecretName"
                      rule: "!has(self.caSecretName) || self.?mode.orValue('Managed') in ['CertManager', 'Provided']"
                    - fieldPath: .dedicatedCA
                      message: "dedicatedCA is for mode CertManager or Provided: set that mode, or remove dedicatedCA"
                      rule: "!has(self.dedicatedCA) || self.?mode.orValue('Managed') in ['CertManager', 'Provided']"
                    - fieldPath: .clientSecretName
                      message: "clientSecretName is for mode Provided: set that mode, or remove clientSecretName"
                      rule: "!has(self.clientSecretName) || self.?mode.orValue('Managed') in ['Provided']"
                    - fieldPath: .clientSecretName
                      message: "the operator needs a client certificate: name its Secret in clientSecretName, or set requireCertificate to false"
                      rule: >-
                        self.?mode.orValue('Managed') != 'Provided' ||
                        !self.?requireCertificate.orValue(true) || has(self.clientSecretName)
                  clusterDomain:
                    description: >-
                      The DNS domain in the certificates' full names, such as cluster.local. Unless
                      set, the operator's own.
                    maxLength: 120
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: clusterDomain must be a DNS name in lower case, such as cluster.local
                      rule: >-
                        self.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*[.]?$')
                  peer:
                    default: {}
                    description: The peer port, 2380. With TLS it is always mutual.
                    properties:
                      caSecretName:
                        description: "For CertManager and Provided: a Secret whose ca.crt is trusted, in place of the ca.crt beside each certificate."
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the cluster's namespace, such as my-etcd-tls
                          rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                      dedicatedCA:
                        description: "For CertManager and Provided: the CA issues for this port of this cluster alone, so any of its certificates is let in. Otherwise a caller's certificate must carry this cluster's name, and a peer's must match its address."
                        nullable: true
                        type: boolean
                      issuerRef:
                        description: "For CertManager: the issuer to ask."
                        nullable: true
                        properties:
                          group:
                            description: The API group of an external issuer. Unless set, cert-manager.io.
                            maxLength: 253
                            nullable: true
                            type: string
                          kind:
                            description: >-
                              Unless set, Issuer, in the cluster's namespace. Or ClusterIssuer, or the kind
                              of an external issuer.
                            maxLength: 63
                            nullable: true
                            type: string
                          name:
                            description: Its name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      mode:
                        default: Managed
                        description: "Managed: from a CA that the operator makes for this port. CertManager: from issuerRef. Provided: from your Secrets. Disabled: plain HTTP. A running cluster can move between any two."
                        enum:
                        - Managed
                        - CertManager
                        - Provided
                        - Disabled
                        type: string
                      secretName:
                        description: "For Provided: the Secret with this port's tls.crt and tls.key, and with its CAs in ca.crt."
                        maxLength: 253
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a Secret in the cluster's namespace, such as my-etcd-tls
                          rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .issuerRef
                      message: "mode CertManager needs issuerRef: name a cert-manager Issuer or ClusterIssuer"
                      rule: self.?mode.orValue('Managed') != 'CertManager' || has(self.issuerRef)
                    - fieldPath: .secretName
                      message: "mode Provided needs secretName: name a Secret with tls.crt, tls.key and ca.crt"
                      rule: self.?mode.orValue('Managed') != 'Provided' || has(self.secretName)
                    - fieldPath: .issuerRef
                      message: "issuerRef is for mode CertManager: set that mode, or remove issuerRef"
                      rule: "!has(self.issuerRef) || self.?mode.orValue('Managed') in ['CertManager']"
                    - fieldPath: .secretName
                      message: "secretName is for mode Provided: set that mode, or remove secretName"
                      rule: "!has(self.secretName) || self.?mode.orValue('Managed') in ['Provided']"
                    - fieldPath: .caSecretName
                      message: "caSecretName is for mode CertManager or Provided: set that mode, or remove caSecretName"
                      rule: "!has(self.caSecretName) || self.?mode.orValue('Managed') in ['CertManager', 'Provided']"
                    - fieldPath: .dedicatedCA
                      message: "dedicatedCA is for mode CertManager or Provided: set that mode, or remove dedicatedCA"
                      rule: "!has(self.dedicatedCA) || self.?mode.orValue('Managed') in ['CertManager', 'Provided']"
                  rotationRequestedAt:
                    description: Set this to a new value, such as the present time, to rotate the Managed CAs.
                    maxLength: 64
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .certificateLifetime
                  message: "certificateLifetime is too short to renew in time: use at least 10s"
                  rule: "!has(self.certificateLifetime) || (self.certificateLifetime.matches('^([0-9]{1,6}(ms|s|m|h))+$') ? duration(self.certificateLifetime) >= duration('10s') : !self.certificateLifetime.matches('^0+d$'))"
                - fieldPath: .caLifetime
                  message: "caLifetime is too short to renew in time: use at least 1m"
                  rule: "!has(self.caLifetime) || (self.caLifetime.matches('^([0-9]{1,6}(ms|s|m|h))+$') ? duration(self.caLifetime) >= duration('1m') : !self.caLifetime.matches('^0+d$'))"
              version:
                default: "3.6.14"
                description: >-
                  The etcd version, such as 3.6.14 or v3.6.14. The oldest supported is 3.5.16. It
                  moves one minor version at a time, up or down.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: version must be an etcd 3 release in three parts, such as 3.6.14
                  rule: >-
                    self.matches('^v?3[.](0|[1-9][0-9]{0,2})[.](0|[1-9][0-9]{0,3})(-[0-9A-Za-z][0-9A-Za-z.-]*)?$')
                - message: "version is too old: use 3.5.16 or later"
                  rule: "!self.matches('^v?3[.]([0-4][.]|5[.]([0-9]|1[0-5])(-|$))')"
            type: object
            x-kubernetes-validations:
            - fieldPath: .replicas
              message: "replicas: 0 parks a cluster, and a Memory cluster would lose its data: keep at least 1 replica, or delete the cluster"
              rule: self.?replicas.orValue(1) != 0 || self.?storage.?medium.orValue('') != 'Memory'
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw of the cluster. No decision about safety reads it.
            nullable: true
            properties:
              authEnabled:
                default: false
                description: Whether the operator has turned etcd's authentication on.
                type: boolean
              className:
                description: >-
                  The class of the operator that has taken the cluster. Absent for the operator
                  with no class, and `<none>` while the cluster passes from one to another.
                nullable: true
                type: string
              clusterID:
                description: etcd's cluster ID, in hex.
                nullable: true
                type: string
              conditions:
                default: []
                description: Available, Ready, Progressing, Degraded, Spread and WithinQuota.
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
              endpoint:
                description: The URL of the client Service.
                nullable: true
                type: string
              foreignMembers:
                default: []
                description: >-
                  The members of the etcd that is being moved in. They vote, and are not counted
                  in replicas.
                items:
                  description: A member of the source.
                  properties:
                    healthy:
                      default: false
                      description: Whether it has just served the operator a linearizable read.
                      type: boolean
                    memberID:
                      description: etcd's member ID, in hex.
                      type: string
                    name:
                      description: Its name in etcd, or its ID if it has none.
                      type: string
                    peerURLs:
                      default: []
                      description: Where its peers dial it.
                      items:
                        type: string
                      type: array
                    role:
                      description: Leader, Follower or Learner. Absent while etcd's membership cannot be read.
                      enum:
                      - Leader
                      - Follower
                      - Learner
                      nullable: true
                      type: string
                    version:
                      description: The etcd version that it reports. Absent while it does not answer.
                      nullable: true
                      type: string
                  required:
                  - memberID
                  - name
                  type: object
                type: array
              heals:
                default: []
                description: The latest heals, oldest first.
                items:
                  description: One restart or replacement of a failed member.
                  properties:
                    action:
                      description: Restart or Replace.
                      enum:
                      - Restart
                      - Replace
                      type: string
                    cause:
                      description: The diagnosis.
                      type: string
                    duration:
                      description: How long it took until every voter was healthy again. Absent until then.
                      nullable: true
                      type: string
                    lastLogLines:
                      description: The end of the member's log, if it left one.
                      nullable: true
                      type: string
                    member:
                      description: The member that failed.
                      type: string
                    startedAt:
                      description: When the operator began.
                      format: date-time
                      type: string
                  required:
                  - action
                  - cause
                  - member
                  - startedAt
                  type: object
                type: array
              lastBackup:
                description: The newest EtcdSnapshot of this cluster that succeeded.
                nullable: true
                properties:
                  location:
                    description: The file, as a URL.
                    type: string
                  name:
                    description: The EtcdSnapshot.
                    type: string
                  revision:
                    description: It holds every write up to this revision.
                    format: int64
                    type: integer
                  takenAt:
                    description: The moment whose data it holds.
                    format: date-time
                    type: string
                required:
                - location
                - name
                - revision
                - takenAt
                type: object
              leader:
                description: The name of the member that leads.
                nullable: true
                type: string
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                nullable: true
                type: integer
              readyReplicas:
                default: 0
                description: The number of healthy voters in the client Service.
                format: int32
                type: integer
              replicas:
                default: 0
                description: The number of members, with those that are joining or leaving. 0 while parked.
                format: int32
                type: integer
              restoredFrom:
                description: The restore or recovery with which the present cluster ID began.
                nullable: true
                properties:
                  at:
                    description: When.
                    format: date-time
                    type: string
                  revision:
                    description: The revision at which the cluster went on.
                    format: int64
                    type: integer
                  source:
                    description: The snapshot or the survivor.
                    type: string
                required:
                - at
                - revision
                - source
                type: object
              rollingSince:
                description: Since when the cluster has held one of the operator's slots for a roll.
                format: date-time
                nullable: true
                type: string
              selector:
                description: The label selector of the members' Pods.
                nullable: true
                type: string
              tls:
                description: >-
                  The certificates in use, and how far a change of them has come. Absent without
                  TLS.
                nullable: true
                properties:
                  certificates:
                    default: []
                    description: When each certificate expires.
                    items:
                      properties:
                        expiresAt:
                          description: The end of its validity.
                          format: date-time
                          type: string
                        name:
                          description: >-
                            peer, server or client; or peer-ca or client-ca, for the CA of the peer's or
                            the server's certificate.
                          type: string
                      required:
                      - expiresAt
                      - name
                      type: object
                    type: array
                  message:
                    description: What the stage waits for.
                    nullable: true
                    type: string
                  overlapEndsAt:
                    description: When the old CA will be dropped. Present once the overlap has begun.
                    format: date-time
                    nullable: true
                    type: string
                  rotationRequestedAt:
                    description: >-
                      The value of spec.tls.rotationRequestedAt that the newest Managed CAs were made
                      for.
                    nullable: true
                    type: string
                  stage:
                    default: Stable
                    description: "Stable. Or, as a CA changes: Trusting, Reissuing, Overlap, Dropping. Or Switching, as a port's settings change."
                    enum:
                    - Stable
                    - Trusting
                    - Reissuing
                    - Overlap
                    - Dropping
                    - Switching
                    type: string
                type: object
              version:
                description: The oldest etcd version that a voter runs.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: EtcdCluster
        type: object
        x-kubernetes-validations:
        - message: "metadata.name is too long for the DNS names made from it: use at most 52 characters"
          rule: size(self.metadata.name) <= 52
        - message: "metadata.name becomes a Service's name: start it with a letter, and use only a-z, 0-9 and dashes"
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
        - fieldPath: .spec.auth.enabled
          message: "authentication takes mutual TLS on the client port: in tls.client, choose a mode other than Disabled, keep requireCertificate true, and remove allowPlaintext"
          rule: "!self.spec.auth.enabled || (self.spec.tls.client.mode != 'Disabled' && self.spec.tls.client.requireCertificate && !self.spec.tls.client.?allowPlaintext.orValue(false))"
        - fieldPath: .spec.tls.client
          message: "clients must show a certificate while authentication is on: first set auth.enabled to false, and wait until status.authEnabled is false"
          rule: >-
            (self.spec.tls.client.mode != 'Disabled' &&
            self.spec.tls.client.requireCertificate && !self.spec.tls.client.?allowPlaintext.orValue(false)) ||
            !(oldSelf.spec.tls.client.mode != 'Disabled' && oldSelf.spec.tls.client.requireCertificate &&
            !oldSelf.spec.tls.client.?allowPlaintext.orValue(false)) ||
            !(oldSelf.spec.auth.enabled || oldSelf.?status.?authEnabled.orValue(false))
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
