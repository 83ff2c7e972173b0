{{- range include "hermes.workloads" . | fromYamlArray }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hermes.metadata" (list $ .id) | nindent 2 }}
data:
  config.yaml: |
    {{- include "hermes.config" (list $ .) | nindent 4 }}
{{- end }}
