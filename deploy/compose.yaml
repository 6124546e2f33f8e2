# Matinee with PostgreSQL and Redis, for a reverse proxy on this host. See docs/deploying.md.
name: matinee

services:
  matinee:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    env_file: .env
    environment:
      MATINEE_PUBLIC_URL: ${MATINEE_PUBLIC_URL:?set it in deploy/.env}
      MATINEE_PROXIES: 172.30.88.1 # the host's address on the container network
      DATABASE_URL: postgres://matinee:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/matinee
      CELERY_BROKER_URL: redis://redis:6379/0
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - home:/var/lib/matinee
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_started

  postgres:
    image: postgres:18
    restart: unless-stopped
    # A failed statement and its error details may contain a session key.
    command: [postgres, --log_min_error_statement=panic, --log_error_verbosity=terse]
    environment:
      POSTGRES_USER: matinee
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    shm_size: 256mb
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=matinee]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:8
    restart: unless-stopped
    # Jobs are rows in PostgreSQL, and are published again if Redis loses a message.
    command: [redis-server, --save, ""]

networks:
  default:
    ipam:
      config:
        - subnet: 172.30.88.0/24
          gateway: 172.30.88.1

volumes:
  home:
  database:
