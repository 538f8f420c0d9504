# BASE is any Debian or Ubuntu image.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl make
WORKDIR /source
ARG BUILD_ENVIRONMENT=environment.yml
# The toolchain is a layer of its own, so that a change to the source does not fetch it again.
COPY Makefile environment*.yml ./
COPY scripts/create-environment scripts/
RUN make .env/build/.ready .env/protobuf/.ready
COPY . .
RUN make package

FROM ${BASE}
COPY --from=build /source/build/package/firetower /opt/firetower
RUN install -d -o 10001 -g 10001 -m 700 /data
ENV PATH=/opt/firetower/bin:$PATH FIRETOWER_LISTEN=0.0.0.0:8080 FIRETOWER_DATA=/data TMPDIR=/data
USER 10001:10001
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=15s --start-period=30s CMD ["firetower", "health"]
ENTRYPOINT ["firetower"]
CMD ["serve"]
