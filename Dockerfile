FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# Without a VERSION, the command reports the tag or commit that Go finds in .git.
ARG VERSION=""
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.stampedVersion=$VERSION" -o /uidgen ./cmd/uidgen
RUN mkdir /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /uidgen /usr/local/bin/
# A new volume takes its owner from this folder. There is no VOLUME line, since that would
# give each container a store of its own, and all of them the same worker ID.
COPY --from=build --chown=65532:65532 /empty /data
USER 65532:65532
# With this variable, the command refuses a store that is a folder of the container.
ENV UIDGEN_VOLUME=/data
# A host alone leaves the port to PORT.
ENV UIDGEN_LISTEN=0.0.0.0
EXPOSE 8543
ENTRYPOINT ["/usr/local/bin/uidgen"]
CMD ["serve"]
