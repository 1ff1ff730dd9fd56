# As in Armada, local sources are relative to the working directory. From the checkout's root:
#   helm sequence up examples/armada/site.yaml -f examples/armada/production.yaml
---
schema: armada/Chart/v1
metadata:
  schema: metadata/Document/v1
  name: db
data:
  chart_name: db
  release: db
  namespace: store
  source:
    type: local
    location: examples/shop/charts
    subpath: app
  protected:
    continue_processing: false
  wait:
    timeout: 600
    labels:
      app: store-db
  values:
    image:
      name: shop/postgres
    port: 5432
---
schema: armada/Chart/v2
metadata:
  schema: metadata/Document/v1
  name: schema
data:
  release: schema
  namespace: store
  source:
    type: local
    location: examples/shop/charts/schema
  wait:
    resources:
      - type: job
  test:
    timeout: 120
---
schema: armada/Chart/v2
metadata:
  schema: metadata/Document/v1
  name: web
data:
  release: web
  namespace: store
  source:
    type: local
    location: examples/shop/charts/app
  wait:
    resources:
      - type: deployment
        min_ready: 50%
  values:
    replicas: 2
    image:
      name: shop/web
---
schema: armada/ChartGroup/v1
metadata:
  schema: metadata/Document/v1
  name: data
data:
  description: The database and its tables
  sequenced: true
  chart_group:
    - db
    - schema
---
schema: armada/ChartGroup/v1
metadata:
  schema: metadata/Document/v1
  name: apps
data:
  chart_group:
    - web
---
schema: armada/Manifest/v1
metadata:
  schema: metadata/Document/v1
  name: store
data:
  release_prefix: store
  chart_groups:
    - data
    - apps
