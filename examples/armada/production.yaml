# A partial document, for -f. It is laid over the one with the same schema and name.
schema: armada/Chart/v2
metadata:
  name: web
data:
  values:
    replicas: 4
