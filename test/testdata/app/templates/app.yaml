apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations: {sim/start-after: {{ .Values.startAfter }}}
    spec:
      containers:
        - name: app
          image: app:{{ .Values.tag }}
          readinessProbe: {tcpSocket: {port: 80}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data: {{ toJson .Values.config }}
{{- with .Values.testTag }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ $.Release.Name }}-test
  annotations: {helm.sh/hook: test}
spec:
  restartPolicy: Never
  containers:
    - {name: test, image: "test:{{ . }}"}
{{- end }}
