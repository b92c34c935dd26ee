FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=docker
RUN make build VERSION="$VERSION"

# DuckDB needs glibc and libstdc++, which this image has.
FROM debian:bookworm-slim
RUN useradd --system --home-dir /var/lib/kintsugi --create-home kintsugi
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/kintsugi /usr/local/bin/
USER kintsugi
WORKDIR /var/lib/kintsugi
EXPOSE 4306 4380
HEALTHCHECK --interval=5s --start-period=10m \
    CMD ["kintsugi", "health", "--topology", "/etc/kintsugi/topology.yaml"]
ENTRYPOINT ["kintsugi"]
CMD ["serve", "--topology", "/etc/kintsugi/topology.yaml"]
