# Two shops feed one star schema. See README.md beside this file.
version: 1
listen: ${LISTEN:-127.0.0.1:4306}
http: ${HTTP:-127.0.0.1:4380}
data_dir: ${DATA_DIR:-./data}
users:
  - {name: root, password: "${KINTSUGI_PASSWORD}", role: admin}
shards:
  - {name: s1, url: "embedded:"}
  - {name: s2, url: "embedded:"}
database: warehouse
tables:
  sales:        {hash: order_id}
  dim_customer: {replicated: true}
  dim_product:  {replicated: true}

# The shops are containers on a private network, without certificates that could be verified.
pipelines:
  - name: eu
    source: mysql://shop:${SOURCE_PASSWORD}@${EU_SERVER}/shop?tls=skip-verify
    time_zone: Europe/Berlin
    tables:
      - from: products
        to: dim_product
        dimension: 1
        current: is_listed

      - from: customers
        to: dim_customer
        dimension: 2
        valid_from: valid_from
        valid_to: valid_to
        current: is_current
        overwrite: [name]
        columns:
          region: "'eu'"
          customer_id: id
          name: CONCAT(first_name, ' ', last_name)

      - from: orders
        to: sales
        where: status <> 'cancelled'
        columns:
          region: "'eu'"
          order_id: id
          day: DATE(ordered_at)
          amount: quantity * unit_price
        lookups:
          customer_key: {in: dim_customer, by: {region: "'eu'", customer_id: customer_id}, at: ordered_at}
          product_key: {in: dim_product, by: {sku: sku}}

  - name: us
    source: postgres://shop:${SOURCE_PASSWORD}@${US_SERVER}/shop?sslmode=disable
    time_zone: America/New_York
    tables:
      - from: accounts
        to: dim_customer
        dimension: 2
        valid_from: valid_from
        valid_to: valid_to
        current: is_current
        overwrite: [name]
        columns:
          region: "'us'"
          customer_id: id
          city: address ->> '$.city'

      - from: purchases
        to: sales
        where: NOT refunded
        columns:
          region: "'us'"
          order_id: id
          day: DATE(paid_at)
          amount: cents / 100
        lookups:
          customer_key: {in: dim_customer, by: {region: "'us'", customer_id: account_id}, at: paid_at}
          product_key: {in: dim_product, by: {sku: sku}}
