apiVersion: sequence/v1
name: shop
prunePrefix: old-
repositories:
  acme:
    url: https://charts.example.com
    username: ci
    passwordEnv: ACME_PASSWORD
    caFile: /tls/ca.crt
    certFile: /tls/tls.crt
    keyFile: /tls/tls.key
    insecureSkipTLSVerify: false
    plainHTTP: false
    passCredentials: true
defaults: {namespace: shop, kubeContext: prod, timeout: 5m}
groups:
  - name: data
    description: Comes first.
    sequenced: true
    defaults: {historyMax: 0}
    releases:
      - {name: cache, chart: /charts/cache, enabled: false}
      - name: db
        id: main-db
        chart: acme/postgres
        version: "1.10"
        needs: [cache]
        wait:
          afterHooks: true
          failAfter: 0s
          minReady: 80%
          settle: 10s
          drain: true
          skip: [Job/*]
          conditions: {Cluster: Synced=True}
          resources:
            - {kind: Pod, apiVersion: v1, name: db-0, labels: {app: db}, minReady: 1, optional: true, standalone: true, anyMatch: true}
        test: {timeout: 1m}
        protected: continue
        always: false
        atomic: true
        force: false
        recreatePods: false
        noHooks: upgrade
        takeOwnership: true
        crds: update
        postRenderer: {command: kustomize-it, args: [prod]}
        subcharts:
          - {chart: acme/toolkit, version: ^1, ownSubcharts: false, subcharts: [/charts/base]}
        ownSubcharts: true
        ignore:
          - {section: objects, subject: Deployment/*, path: spec.replicas, hide: true, count: false}
        preUpgrade:
          - delete: {kind: Job, labels: {app: db}}
        postUpgrade:
          - restart: {kind: Deployment, name: pooler}
        values: [/values/db.yaml, "secrets://db.yaml", {replicas: 3}]
