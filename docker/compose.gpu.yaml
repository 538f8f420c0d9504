# docker compose -f compose.yaml -f docker/compose.gpu.yaml up -d
services:
  firetower:
    image: firetower:cuda
    build:
      args:
        BUILD_ENVIRONMENT: environment-cuda.yml
    environment:
      - FIRETOWER_DEVICE=cuda:0
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
