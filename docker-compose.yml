# Sekali on one host. docs/deployment.md says what to put in .env.
name: sekali

x-sekali: &sekali
  image: sekali:local
  read_only: true
  tmpfs: [/tmp] # a large settlement report is sorted here
  environment: &sekali-environment
    SEKALI_DATABASE_URL: postgres://sekali:${SEKALI_DB_PASSWORD:?set it in .env}@postgres/sekali
    SEKALI_MASTER_KEY: ${SEKALI_MASTER_KEY:?set it in .env}
    SEKALI_TEMPORAL_ADDRESS: temporal:7233
    SEKALI_TEMPORAL_NAMESPACE: sekali
    SEKALI_PUBLIC_URL: ${SEKALI_PUBLIC_URL:-}
    SEKALI_METRICS_LISTEN: ":9464"

x-service: &service
  <<: *sekali
  pull_policy: never # migrate builds the image
  restart: unless-stopped
  # Longer than the longest wait for an answer, so that no gateway call is cut short.
  stop_grace_period: 2m
  depends_on:
    migrate: { condition: service_completed_successfully }

x-temporal-job: &temporal-job
  image: temporalio/admin-tools:1.32.4
  entrypoint: [/bin/sh, -euc]
  restart: on-failure:10

x-health: &health
  interval: 5s
  timeout: 3s
  retries: 30

x-postgres: &postgres
  image: &postgres-image postgres:16.16
  restart: unless-stopped
  command: [postgres, -c, max_connections=300, -c, shared_buffers=256MB, -c, max_wal_size=4GB]
  shm_size: 256m
  healthcheck:
    <<: *health
    test: [CMD, pg_isready, --host, 127.0.0.1]

services:
  # Sekali and Temporal have a server and a volume each, so that Sekali's data
  # can be restored without Temporal's. docs/backup.md says why that matters.
  postgres:
    <<: *postgres
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      SEKALI_DB_PASSWORD: ${SEKALI_DB_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro

  temporal-postgres:
    <<: *postgres
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      TEMPORAL_DB_PASSWORD: ${TEMPORAL_DB_PASSWORD:?set it in .env}
    volumes:
      - temporal-postgres:/var/lib/postgresql/data
      - ./deploy/temporal-databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro

  temporal-move:
    image: *postgres-image
    entrypoint: [bash, /move-temporal.sh, host=postgres, host=temporal-postgres]
    restart: on-failure:10
    environment:
      PGUSER: postgres
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - ./deploy/move-temporal.sh:/move-temporal.sh:ro
    depends_on:
      postgres: { condition: service_healthy }
      temporal-postgres: { condition: service_healthy }

  temporal-schema:
    <<: *temporal-job
    environment:
      SQL_PASSWORD: ${TEMPORAL_DB_PASSWORD:?set it in .env}
    command:
      - |
        for pair in temporal:temporal temporal_visibility:visibility; do
          tool="temporal-sql-tool --plugin postgres12 --ep temporal-postgres -p 5432 -u temporal --db $${pair%:*}"
          $$tool setup-schema -v 0.0
          $$tool update-schema -d "/etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned"
        done
    depends_on:
      temporal-move: { condition: service_completed_successfully }

  temporal:
    image: temporalio/server:1.32.4
    restart: unless-stopped
    environment:
      DB: postgres12_pgx
      DB_PORT: "5432"
      POSTGRES_SEEDS: temporal-postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_DB_PASSWORD:?set it in .env}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/sekali.yaml
      GOGC: "400"
    volumes:
      - ./deploy/temporal.yaml:/etc/temporal/config/dynamicconfig/sekali.yaml:ro
    healthcheck:
      <<: *health
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    <<: *temporal-job
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - temporal operator namespace describe -n sekali || temporal operator namespace create -n sekali --retention 30d
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.56.0
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: sekali
    ports: ["127.0.0.1:8233:8080"]
    depends_on:
      temporal: { condition: service_healthy }

  migrate:
    <<: *sekali
    build: .
    command: [sekali, migrate]
    restart: on-failure:10
    depends_on:
      temporal-namespace: { condition: service_completed_successfully }

  serve:
    <<: *service
    command: [sekali, serve, --listen, ":8080"]
    environment:
      <<: *sekali-environment
      SEKALI_CONSOLE_LISTEN: ":8081"
      SEKALI_CONSOLE_PASSWORD: ${SEKALI_CONSOLE_PASSWORD:-} # without one, the console is off
      SEKALI_TEMPORAL_UI_URL: http://127.0.0.1:8233
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081", "127.0.0.1:8090:8090"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:8080/readyz"]

  worker:
    <<: *service
    command: [sekali, worker]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9464/metrics"]

  # It calls back only to loopback, so it shares serve's network.
  simulator:
    profiles: [simulator]
    image: sekali-dev:local
    build:
      context: .
      args: { TARGET: sekali-dev }
    command: [sekali-dev, simulator, --listen, ":8090"]
    network_mode: service:serve

volumes:
  postgres:
  temporal-postgres:
