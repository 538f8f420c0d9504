# docker compose up -d
# docker compose exec firetower cat /data/token
services:
  firetower:
    image: firetower
    build:
      context: .
      dockerfile: docker/Dockerfile
      args:
        BASE: ${FIRETOWER_BASE:-debian:12-slim}
    ports:
      - ${FIRETOWER_PUBLISH:-127.0.0.1:8080}:8080
    environment:
      - FIRETOWER_TOKEN
      - FIRETOWER_PREDICT_TOKEN
      - FIRETOWER_OPERATOR_TOKEN
      - FIRETOWER_ALLOW_NET
    volumes:
      - data:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    restart: unless-stopped
    stop_grace_period: 40s # for a job's checkpoint, then for requests
    logging:
      driver: json-file
      options: {max-size: 20m, max-file: "5"}

volumes:
  data:
