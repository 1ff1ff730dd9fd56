apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  # New on every render, which is no reason to upgrade.
  SESSION_KEY: {{ randAlphaNum 32 | quote }}
