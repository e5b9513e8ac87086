apiVersion: apps/v1
kind: Deployment
metadata:
  name: etcd-operator
  namespace: etcd-operator
  labels: {app.kubernetes.io/name: etcd-operator}
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: etcd-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: etcd-operator
        app.kubernetes.io/instance: etcd-operator
    spec:
      serviceAccountName: etcd-operator
      enableServiceLinks: false
      # The operator heals the loss of a node, so it should not share that node's fate.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: etcd-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: etcd-operator:dev
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}
          ports:
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: etcd-operator
  namespace: etcd-operator
  labels: {app.kubernetes.io/name: etcd-operator}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  # It must not match another operator's Pods: one that is under two budgets cannot be evicted.
  selector:
    matchLabels:
      app.kubernetes.io/name: etcd-operator
      app.kubernetes.io/instance: etcd-operator
