# A cluster on one host, for trying a deployment. Temporal here is its dev server.
name: depute

x-depute: &depute
  build: ..
  restart: unless-stopped
  stop_grace_period: 70s # effects in flight get 60
  environment:
    DATABASE_URL: postgresql://depute:${POSTGRES_PASSWORD:?}@postgres/depute
    TEMPORAL_ADDRESS: temporal:7233
    DEPUTE_ADMIN_KEY: ${DEPUTE_ADMIN_KEY:?}
  user: ${WORKSPACE_USER:?the uid and gid that own the workspace, as 1000:1000}
  volumes:
    - ${WORKSPACE:?the absolute path of the workspace}:/workspace
  depends_on:
    postgres: {condition: service_healthy}
    temporal: {condition: service_started}

services:
  server:
    <<: *depute
    ports: ["127.0.0.1:8700:8700"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8700/readyz')"]
      interval: 10s

  worker:
    <<: *depute
    command: [worker]
    deploy: {replicas: 2}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: depute
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, depute]
      interval: 2s

  temporal:
    image: temporalio/temporal
    restart: unless-stopped
    command: [server, start-dev, --ip, 0.0.0.0, --headless]

volumes:
  postgres:
