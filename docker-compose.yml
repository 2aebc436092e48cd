# The three secrets come from the environment or an .env file. See docs/how-to/deploy.md.
name: occupancy

x-database: &database
  OCCUPANCY_DATABASE_URL: postgresql://occupancy@postgres:5432/occupancy
  PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}

x-broker: &broker
  OCCUPANCY_BROKER_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD}@redis:6379/0

# An empty value counts as not set.
x-options: &options
  OCCUPANCY_SOURCES_FILE: ${OCCUPANCY_SOURCES_FILE:-}
  OCCUPANCY_WEBHOOK_NETWORKS: ${OCCUPANCY_WEBHOOK_NETWORKS:-}

x-service: &service
  init: true
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *service
  command: [occupancy, worker]
  environment: &worker-environment
    <<: [*database, *broker, *options]
    OCCUPANCY_HEALTH_FILE: /tmp/worker-health
  volumes: [compiled:/var/cache/occupancy]
  healthcheck:
    test: [CMD-SHELL, 'find "$$OCCUPANCY_HEALTH_FILE" -mmin -1 | grep -q .']
    interval: 15s
    start_period: 60s

services:
  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: occupancy
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, since the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, occupancy]
      interval: 3s
      retries: 20

  # Nothing is saved: the queue is rebuilt from the database.
  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?set REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 3s
      retries: 20

  migrate:
    build: {context: ., target: api}
    command: [occupancy, migrate]
    environment: *database
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *service
    build: {context: ., target: api}
    command: [occupancy, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: [*database, *broker, *options]
      OCCUPANCY_METRICS_KEY: ${OCCUPANCY_METRICS_KEY:-}
      OCCUPANCY_API_KEY: ${OCCUPANCY_API_KEY:?set OCCUPANCY_API_KEY}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 20s

  worker:
    <<: *worker
    build: {context: ., target: worker}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build: {context: ., target: gpu}
    environment:
      <<: *worker-environment
      # Fail at the start if there is no GPU, where JAX would otherwise fall back to the CPU.
      JAX_PLATFORMS: cuda,cpu
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

volumes:
  database:
  compiled:
