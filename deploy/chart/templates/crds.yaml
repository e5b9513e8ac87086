{{- /* Templates, because Helm never upgrades what is in a chart's crds folder. Their annotations keep them at an uninstall. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
