# One server, two replicas behind nginx, and two workers. It uses the image that ../../compose.yaml builds.
# FIRETOWER_TOKEN=... docker compose -f docker/cluster/compose.yaml up -d
name: firetower-cluster

x-firetower: &firetower
  image: firetower
  environment:
    FIRETOWER_TOKEN: ${FIRETOWER_TOKEN:?set it to a long secret}
    FIRETOWER_PREDICT_TOKEN:
    FIRETOWER_ALLOW_NET:
    FIRETOWER_WORKER_TIMEOUT:
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  restart: unless-stopped
  stop_grace_period: 40s
  logging: {driver: json-file, options: {max-size: 20m, max-file: "5"}}

services:
  server:
    <<: *firetower
    command: [serve, --workers=0]
    volumes: [data:/data]
  replica:
    <<: *firetower
    command: [serve, "--upstream=http://server:8080"]
    deploy: {replicas: 2}
  worker:
    <<: *firetower
    command: [worker, "--server=http://server:8080"]
    healthcheck: {disable: true}
    deploy: {replicas: 2}
  proxy:
    image: ${FIRETOWER_NGINX:-nginx:stable}
    command: [nginx, -g, daemon off;]
    ports: ["${FIRETOWER_PUBLISH:-127.0.0.1:8080}:8080"]
    volumes: [./nginx.conf:/etc/nginx/nginx.conf:ro]
    restart: unless-stopped
    depends_on:
      replica: {condition: service_healthy}

volumes:
  data:
