image:
  name: shop/db
  tag: "17"
port: 5432
