# One line for each request of the administrator, and none for the control plane's own.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages:
  - RequestReceived
  - ResponseStarted
rules:
  - level: Metadata
    users: [admin]
