# Reads .env, which docs/running.md shows how to make. Every variable in it reaches every process.
name: product-messaging

x-pm: &pm
  build: .
  env_file: .env
  environment:
    DATABASE_URL: postgresql://pm:${POSTGRES_PASSWORD:?set it in .env}@postgres/pm
    REDIS_URL: redis://redis
    SECRET_KEY: ${SECRET_KEY:?set it in .env}
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_started }
  init: true
  restart: unless-stopped
  stop_grace_period: 14m # a worker finishes the messages that it has begun

services:
  migrate:
    <<: *pm
    command: [pm, migrate]
    depends_on:
      postgres: { condition: service_healthy }
    restart: "no"

  web:
    <<: *pm
    command: [pm, web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"] # for a reverse proxy on this machine
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]

  worker:
    <<: *pm
    command: [pm, worker, --queue, send]

  chores: # a worker of their own, so that a slow shop never keeps mail waiting
    <<: *pm
    command: [pm, worker, --queue, chores]

  scheduler:
    <<: *pm
    command: [pm, scheduler]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: pm
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pm] # by TCP, which is closed while it first sets itself up
      interval: 5s
      retries: 24
    restart: unless-stopped

  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  postgres:
