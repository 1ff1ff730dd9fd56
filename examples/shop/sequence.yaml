name: shop
defaults:
  namespace: shop
  timeout: 2m
groups:
  - name: data
    sequenced: true
    releases:
      - name: db
        chart: ./charts/app
        values: [values/db.yaml]
        protected: true
      - name: schema
        chart: ./charts/schema
        test: true
  - name: apps
    releases:
      - name: api
        chart: ./charts/app
        values:
          - {replicas: 3, image: {name: shop/api}}
      - name: web
        chart: ./charts/app
        needs: [api]
        values:
          - {replicas: 2, image: {name: shop/web}}
