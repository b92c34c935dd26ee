# The demo's star schema on two MySQL and two PostgreSQL shards. See docs/docker.md.
name: kintsugi

# The health checks go over TCP, because each image first runs its server on a socket alone, to set it up.
x-mysql: &mysql
  image: mysql:9.6
  environment:
    MYSQL_DATABASE: retail
    MYSQL_USER: kintsugi
    MYSQL_PASSWORD: ${SHARD_PASSWORD:-kintsugi}
    MYSQL_RANDOM_ROOT_PASSWORD: "yes"
  healthcheck:
    test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
    interval: 2s
    start_period: 3m

x-postgres: &postgres
  image: postgres:17
  environment:
    POSTGRES_DB: retail
    POSTGRES_USER: kintsugi
    POSTGRES_PASSWORD: ${SHARD_PASSWORD:-kintsugi}
  healthcheck:
    test: [CMD, pg_isready, --host=127.0.0.1, --username=kintsugi, --dbname=retail]
    interval: 2s
    start_period: 3m

services:
  mysql1:
    <<: *mysql
    volumes: ["mysql1:/var/lib/mysql"]
  mysql2:
    <<: *mysql
    volumes: ["mysql2:/var/lib/mysql"]
  postgres1:
    <<: *postgres
    volumes: ["postgres1:/var/lib/postgresql/data"]
  postgres2:
    <<: *postgres
    volumes: ["postgres2:/var/lib/postgresql/data"]

  router:
    build: .
    command: [demo, --topology, /etc/kintsugi/topology.yaml, --scale, "${DEMO_SCALE:-1}"]
    environment:
      KINTSUGI_PASSWORD: ${KINTSUGI_PASSWORD:-kintsugi}
      SHARD_PASSWORD: ${SHARD_PASSWORD:-kintsugi}
    volumes: ["./docker/topology.yaml:/etc/kintsugi/topology.yaml:ro"]
    ports: ["127.0.0.1:4306:4306", "127.0.0.1:4380:4380"]
    healthcheck:
      test: [CMD, kintsugi, query, --topology, /etc/kintsugi/topology.yaml, SELECT 1]
      interval: 5s
      start_period: 30m
    depends_on:
      mysql1: {condition: service_healthy}
      mysql2: {condition: service_healthy}
      postgres1: {condition: service_healthy}
      postgres2: {condition: service_healthy}

volumes:
  mysql1:
  mysql2:
  postgres1:
  postgres2:
