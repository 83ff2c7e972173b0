{{- range include "hermes.workloads" . | fromYamlArray }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hermes.metadata" (list $ .id) | nindent 2 }}
spec:
  selector:
    {{- include "hermes.selector" (list $ .id) | nindent 4 }}
  {{- if eq .app "gateway" }}
  type: {{ .values.service.type }}
  ports: [{ name: http, port: {{ .values.service.port }}, targetPort: http }]
  {{- else }}
  # Headless: callers find each replica in DNS, and choose among them.
  clusterIP: None
  ports: [{ name: grpc, port: 8325, targetPort: grpc, appProtocol: grpc }]
  {{- end }}
{{- end }}
