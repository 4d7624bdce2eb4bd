ARG BUILD_IMAGE=golang:1.26-bookworm
ARG RUNTIME_IMAGE=scratch

FROM ${BUILD_IMAGE} AS build
ARG GOPROXY
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath \
        -ldflags "-s -w -X gaterelay/internal/version.release=${VERSION}" \
        -o /out/ ./cmd/relay ./cmd/relay-ask \
    && mkdir /out/data

FROM ${RUNTIME_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /out/relay /out/relay-ask /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
ENV PATH=/usr/local/bin:/usr/bin:/bin RELAY_LISTEN=:8080 RELAY_DATABASE=/data/relay.db
VOLUME /data
EXPOSE 8080
# Unless this is named, Docker takes "docker kill -s HUP" for a stop, and cancels the restart policy.
STOPSIGNAL SIGTERM
HEALTHCHECK --interval=15s --timeout=5s --start-period=15s CMD ["/usr/local/bin/relay", "health"]
ENTRYPOINT ["/usr/local/bin/relay"]
CMD ["serve"]
