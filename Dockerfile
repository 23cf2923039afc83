# Untested: this file has not been run with a Docker engine.
#
#   docker build -t gamay .
#   docker run --rm -p 127.0.0.1:9000:9000 gamay quickstart --listen 0.0.0.0:9000 --insecure-no-auth
#   docker run -p 9000:9000 -v gamay:/data -v ./users.yaml:/users.yaml:ro -e GAMAY_USERS=/users.yaml gamay

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /gamay ./cmd/gamay && mkdir /data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /gamay /usr/local/bin/gamay
COPY --from=build --chown=nonroot:nonroot /data /data
COPY --from=build --chown=nonroot:nonroot /data /deep-store
ENV GAMAY_DATA_DIR=/data
VOLUME /data
EXPOSE 9000
ENTRYPOINT ["gamay"]
# As anywhere, this refuses to start without --users or --insecure-no-auth.
CMD ["serve", "--listen", "0.0.0.0:9000"]
