# A server and its Postgres. Put the variables in deploy/.env, then: docker compose -f deploy/compose.yaml up -d
name: weft
services:
  server:
    build: ..
    restart: unless-stopped
    stop_grace_period: 20s
    ports: ["127.0.0.1:8080:8080"]
    # Every other setting, such as WEFT_GITHUB_TOKEN. This form needs Compose 2.24.
    env_file: [{path: .env, required: false}]
    environment:
      WEFT_DATABASE_URL: postgres://weft:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres/weft
      WEFT_ADMIN_TOKEN: ${WEFT_ADMIN_TOKEN:?make one with openssl rand -hex 32}
      WEFT_PUBLIC_URL: ${WEFT_PUBLIC_URL:-http://127.0.0.1:8080}
    volumes: ["server:/var/lib/weft"]
    depends_on:
      postgres: {condition: service_healthy}
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: weft
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=weft]
      interval: 2s
      retries: 30
volumes:
  server:
  postgres:
