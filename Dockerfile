FROM golang:1.27.5 AS build
WORKDIR /src
COPY . .
# TARGET=sekali-dev gives the image with the gateway simulator.
ARG TARGET=sekali
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o /out/ ./cmd/$TARGET

# Alpine has the root certificates that gateways need, and wget for health checks.
FROM alpine:3.24.4
COPY --from=build /out/ /usr/local/bin/
USER 65534:65534
EXPOSE 8080
CMD ["sekali", "serve", "--listen", ":8080"]
