{{- $dashboard := .Values.monitoring.dashboard }}
{{- if $dashboard.enabled }}
{{- $name := printf "%s-dashboard" (include "etcd-operator.fullname" .) }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $dashboard.labels }}
{{- $data := dict "etcd-operator.json" (include "etcd-operator.file" (list . "monitoring/dashboard.json")) }}
{{ include "etcd-operator.object" (list . (dict "apiVersion" "v1" "kind" "ConfigMap" "metadata" $metadata "data" $data)) }}
{{- end }}
