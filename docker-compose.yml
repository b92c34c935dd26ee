# The demo's star schema on two MySQL and two PostgreSQL shards. See docs/docker.md.
name: kintsugi

# The health checks go over TCP, because each image first runs its server on a socket alone, to set it up.
x-mysql: &mysql
  image: mysql:9.6
  # The router loads rows by LOAD DATA LOCAL, at twice the speed of INSERT.
  command: [--local-infile=1]
  stop_grace_period: 1m
  environment:
    MYSQL_DATABASE: retail
    ACCOUNT_NAME: kintsugi
    ACCOUNT_PASSWORD: ${SHARD_PASSWORD:-kintsugi}
    MYSQL_RANDOM_ROOT_PASSWORD: "yes"
  healthcheck: &mysql-health
    test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
    interval: 2s
    start_period: 3m

x-postgres: &postgres
  image: postgres:17
  # Parallel hash joins live in shared memory, of which Docker gives 64 MB by default.
  shm_size: 1gb
  stop_grace_period: 1m
  environment:
    POSTGRES_DB: retail
    POSTGRES_USER: kintsugi
    POSTGRES_PASSWORD: ${SHARD_PASSWORD:-kintsugi}
  healthcheck:
    test: [CMD, pg_isready, --host=127.0.0.1, --username=kintsugi, --dbname=retail]
    interval: 2s
    start_period: 3m

x-mysql-account: &mysql-account ./docker/mysql-account.sh:/docker-entrypoint-initdb.d/account.sh:ro

services:
  mysql1:
    <<: *mysql
    volumes: [*mysql-account, "mysql1:/var/lib/mysql"]
  mysql2:
    <<: *mysql
    volumes: [*mysql-account, "mysql2:/var/lib/mysql"]
  postgres1:
    <<: *postgres
    volumes: ["postgres1:/var/lib/postgresql/data"]
  postgres2:
    <<: *postgres
    volumes: ["postgres2:/var/lib/postgresql/data"]

  router:
    build: .
    command: [demo, --topology, /etc/kintsugi/topology.yaml, --scale, "${DEMO_SCALE:-1}"]
    # Docker would kill the router after 10 seconds, and its drain_timeout is 25.
    stop_grace_period: 1m
    environment:
      KINTSUGI_PASSWORD: ${KINTSUGI_PASSWORD:-kintsugi}
      SHARD_PASSWORD: ${SHARD_PASSWORD:-kintsugi}
    volumes: ["./docker/topology.yaml:/etc/kintsugi/topology.yaml:ro"]
    ports: ["127.0.0.1:4306:4306", "127.0.0.1:4380:4380"]
    healthcheck:
      test: [CMD, kintsugi, health, --topology, /etc/kintsugi/topology.yaml]
      interval: 5s
      start_period: 30m
    depends_on:
      mysql1: {condition: service_healthy}
      mysql2: {condition: service_healthy}
      postgres1: {condition: service_healthy}
      postgres2: {condition: service_healthy}

  # Two shops that feed a second router by change data capture. See examples/cdc/README.md.
  shop-eu:
    image: mysql:9.6
    profiles: [cdc]
    command: [--log-bin=binlog, --gtid-mode=ON, --enforce-gtid-consistency=ON, --binlog-row-metadata=FULL]
    stop_grace_period: 1m
    environment:
      MYSQL_DATABASE: shop
      ACCOUNT_NAME: shop
      ACCOUNT_PASSWORD: ${SOURCE_PASSWORD:-kintsugi}
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    volumes: ["./examples/cdc/eu.sql:/docker-entrypoint-initdb.d/shop.sql:ro", *mysql-account, "shop-eu:/var/lib/mysql"]
    healthcheck: *mysql-health
  shop-us:
    image: postgres:17
    profiles: [cdc]
    command: [-c, wal_level=logical]
    stop_grace_period: 1m
    environment:
      POSTGRES_DB: shop
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: ${SOURCE_PASSWORD:-kintsugi}
    volumes: ["./examples/cdc/us.sql:/docker-entrypoint-initdb.d/shop.sql:ro", "shop-us:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=shop, --dbname=shop]
      interval: 2s
      start_period: 3m

  warehouse:
    build: .
    profiles: [cdc]
    stop_grace_period: 1m
    environment:
      LISTEN: 0.0.0.0:4306
      HTTP: 0.0.0.0:4380
      DATA_DIR: /var/lib/kintsugi/data
      EU_SERVER: shop-eu:3306
      US_SERVER: shop-us:5432
      SOURCE_PASSWORD: ${SOURCE_PASSWORD:-kintsugi}
      KINTSUGI_PASSWORD: ${KINTSUGI_PASSWORD:-kintsugi}
    volumes: ["./examples/cdc/topology.yaml:/etc/kintsugi/topology.yaml:ro", "warehouse:/var/lib/kintsugi"]
    ports: ["127.0.0.1:4307:4306", "127.0.0.1:4381:4380"]
    depends_on:
      shop-eu: {condition: service_healthy}
      shop-us: {condition: service_healthy}
  warehouse-tables:
    build: .
    profiles: [cdc]
    entrypoint: [sh, -c, kintsugi query --host warehouse --tls skip-verify < /etc/kintsugi/star.sql]
    environment:
      KINTSUGI_PASSWORD: ${KINTSUGI_PASSWORD:-kintsugi}
    volumes: ["./examples/cdc/star.sql:/etc/kintsugi/star.sql:ro"]
    healthcheck: {disable: true}
    depends_on:
      warehouse: {condition: service_healthy}

volumes:
  shop-eu:
  shop-us:
  warehouse:
  mysql1:
  mysql2:
  postgres1:
  postgres2:
