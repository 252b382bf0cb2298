FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -tags disable_grpc_modules -ldflags "-s -w -X main.release=$VERSION" \
    -o /out/statekeep ./cmd/statekeep && mkdir /out/empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/statekeep /usr/local/bin/statekeep
# A new volume takes the owner of the folder that it covers.
COPY --from=build --chown=65532:65532 /out/empty /var/lib/statekeep
COPY --from=build --chown=65532:65532 /out/empty /var/backups/statekeep
COPY --from=build --chown=65532:65532 /out/empty /tmp
USER 65532:65532
# Not STATEKEEP_DATA: that names a store, which a drill of a backup alone would then look for.
ENV PATH=/usr/local/bin XDG_DATA_HOME=/var/lib STATEKEEP_LISTEN=:8642
# A volume that fails to mount must not become a new, empty store. `statekeep init` makes the store, once.
ENV STATEKEEP_NO_INIT=true
VOLUME /var/lib/statekeep
EXPOSE 8642
HEALTHCHECK --interval=15s --timeout=10s --start-period=1m CMD ["statekeep", "health"]
ENTRYPOINT ["statekeep"]
CMD ["serve"]
