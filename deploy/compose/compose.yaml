# Statekeep with Postgres, on one machine. docs/reference/install.md says how to start it.
name: statekeep

x-statekeep: &statekeep
  image: statekeep
  pull_policy: never
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    STATEKEEP_DATABASE: postgres://statekeep@postgres/statekeep?sslmode=disable
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    STATEKEEP_BLOBS: file:///var/lib/statekeep/blobs
    STATEKEEP_KEY: file:///run/secrets/key
    STATEKEEP_BACKUP_TO: /var/backups/statekeep/
    STATEKEEP_BACKUP_KEEP_DAILY: "14"
    STATEKEEP_BACKUP_KEEP_MONTHLY: "12"
    # Any other setting goes here.
    STATEKEEP_NO_INIT: "true"
  secrets:
    - {source: key, uid: "65532", gid: "65532", mode: 0o400}
  volumes:
    - blobs:/var/lib/statekeep
    - backups:/var/backups/statekeep
  depends_on:
    postgres: {condition: service_healthy}

x-job: &job
  <<: *statekeep
  profiles: [jobs]
  healthcheck: {disable: true}

services:
  statekeep:
    <<: *statekeep
    build: ../..
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["127.0.0.1:8642:8642"]

  # Run this once, to install. Nothing may depend on it, or a lost volume would become a new, empty store.
  init:
    <<: *job
    command: [init]

  # Compose has no timers: the file crontab runs this.
  gc:
    <<: *job
    command: [gc]

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: statekeep
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, statekeep]
      interval: 5s
      start_period: 1m

secrets:
  key: {environment: STORE_KEY}

volumes:
  postgres:
  blobs:
  backups:
