ARG BUILDER=golang:1.26

FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/feedfit ./cmd/feedfit && mkdir /out/data

FROM scratch
COPY --from=build /out/feedfit /feedfit
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# The health check reads these too, so change them with -e and not with flags.
ENV FEEDFIT_LISTEN=:8080 FEEDFIT_DATA_DIR=/data FEEDFIT_LOG_FORMAT=json
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=3s --start-period=5s CMD ["/feedfit", "healthcheck"]
ENTRYPOINT ["/feedfit"]
CMD ["serve"]
