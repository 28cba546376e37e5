# A fleet on one machine. Run scripts/prepare-compose.sh once, then `docker compose up`. See docs/fleet.md.
name: pullwright

x-role: &role
  build: { context: ., dockerfile: docker/service.Dockerfile }
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Model keys and forge tokens go in this file too.
  env_file: .env
  environment:
    DATABASE_URL: postgres://pullwright:${POSTGRES_PASSWORD:?run scripts/prepare-compose.sh}@postgres/pullwright
    REDIS_URL: redis://:${REDIS_PASSWORD:?run scripts/prepare-compose.sh}@redis
    PULLWRIGHT_TOKEN: ${PULLWRIGHT_TOKEN:?run scripts/prepare-compose.sh}
    PULLWRIGHT_CONFIG: /etc/pullwright/config.yaml
    PULLWRIGHT_SANDBOX: docker
  volumes: [&config "./config:/etc/pullwright:ro", /data, /tmp]
  networks: [default, store]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:3900/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 10s
    start_period: 60s

services:
  api:
    <<: *role
    command: [api, --host, 0.0.0.0]
    ports: ["127.0.0.1:${PULLWRIGHT_PORT:-3900}:3900"]

  scheduler:
    <<: *role
    command: [scheduler, --port, "3900"]

  worker:
    <<: *role
    command: [worker, --port, "3900"]
    # Whoever holds this socket commands the engine, and through a rootful one the machine. Sandboxes never get it.
    volumes: [*config, "workers:/data", /tmp, "${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock"]
    group_add: ["${DOCKER_GID:-0}"]

  postgres:
    image: postgres:17-trixie
    restart: unless-stopped
    environment:
      POSTGRES_USER: pullwright
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run scripts/prepare-compose.sh}
    # Each process may open 12.
    command: [postgres, -c, max_connections=300]
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [store]
    healthcheck:
      # Over TCP, which stays closed while the image sets a new database up.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, pullwright]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8-trixie
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run scripts/prepare-compose.sh}
    # The password goes in on stdin, which keeps it out of the list of processes.
    command:
      - sh
      - -c
      - |
        exec redis-server --appendonly yes --maxmemory-policy noeviction - <<END
        requirepass $$REDISCLI_AUTH
        END
    volumes: ["redis:/data"]
    networks: [store]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

networks:
  store: { internal: true }

volumes:
  postgres:
  redis:
  workers:
