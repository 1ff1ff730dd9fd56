image: shop/schema:12
