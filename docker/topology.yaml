# The router of docker-compose.yml.
version: 1
listen: 0.0.0.0:4306
http: 0.0.0.0:4380
data_dir: ${HOME}/data
users:
  - {name: root, password: "${KINTSUGI_PASSWORD}", role: admin}
# The containers share a private network. MySQL's image makes its own certificate, and PostgreSQL's has none.
shards:
  - {name: mysql1, url: "mysql://kintsugi:${SHARD_PASSWORD}@mysql1:3306/retail?tls=skip-verify"}
  - {name: postgres1, url: "postgres://kintsugi:${SHARD_PASSWORD}@postgres1:5432/retail?sslmode=disable"}
  - {name: mysql2, url: "mysql://kintsugi:${SHARD_PASSWORD}@mysql2:3306/retail?tls=skip-verify"}
  - {name: postgres2, url: "postgres://kintsugi:${SHARD_PASSWORD}@postgres2:5432/retail?sslmode=disable"}
database: retail
tables:
  sales:      {hash: customer_id}
  customers:  {hash: id}
  dates:      {replicated: true}
  stores:     {replicated: true}
  products:   {replicated: true}
  categories: {replicated: true}
