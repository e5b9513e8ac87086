{{- $operator := .Values.monitoring.podMonitor }}
{{- $members := .Values.monitoring.etcdPodMonitor }}
{{- if or $operator.enabled $members.enabled }}
{{- $name := include "etcd-operator.fullname" . }}
{{- $base := include "etcd-operator.file" (list . "monitoring/podmonitors.yaml") | splitList "\n---\n" }}
{{- if $operator.enabled }}
{{- $monitor := index $base 0 | fromYaml }}
{{- $_ := set $monitor "metadata" (dict "name" $name "namespace" .Release.Namespace "labels" $operator.labels) }}
{{- $_ = set $monitor.spec.selector "matchLabels" (include "etcd-operator.selector" . | fromYaml) }}
{{ include "etcd-operator.object" (list . $monitor) }}
{{- end }}
{{- if $members.enabled }}
{{- $monitor := index $base 1 | fromYaml }}
{{- $_ := set $monitor "metadata" (dict "name" (printf "%s-members" $name) "namespace" .Release.Namespace "labels" $members.labels) }}
{{- with .Values.namespaces }}
{{- $_ = set $monitor.spec "namespaceSelector" (dict "matchNames" .) }}
{{- end }}
{{ include "etcd-operator.object" (list . $monitor) }}
{{- end }}
{{- end }}
