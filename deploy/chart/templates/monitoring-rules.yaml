{{- $rules := .Values.monitoring.rules }}
{{- if $rules.enabled }}
{{- $alerts := include "etcd-operator.file" (list . "monitoring/alerts.yaml") }}
{{- with $rules.docsUrl }}
{{- $alerts = replace "runbook_url: docs/" (printf "runbook_url: %s/" (trimSuffix "/" .)) $alerts }}
{{- end }}
{{- $metadata := dict "name" (include "etcd-operator.fullname" .) "namespace" .Release.Namespace "labels" $rules.labels }}
{{- $rule := dict "apiVersion" "monitoring.coreos.com/v1" "kind" "PrometheusRule" "metadata" $metadata "spec" (fromYaml $alerts) }}
{{ include "etcd-operator.object" (list . $rule) }}
{{- end }}
