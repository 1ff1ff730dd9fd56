replicas: 1
image:
  name: shop/app
  tag: 1.4.2
port: 8080
