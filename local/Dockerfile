# The standalone server. Build it from the repository's root: docker build --file local/Dockerfile .
ARG BUILD_IMAGE=rust:1.100-trixie
ARG RUNTIME_IMAGE=gcr.io/distroless/cc-debian13:nonroot

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path local --root /output && mkdir /output/data

FROM ${RUNTIME_IMAGE}
COPY --from=build /output/bin/chat-rounds /usr/local/bin/chat-rounds
# A new volume takes its owner from this directory.
COPY --from=build --chown=65532:65532 /output/data /data
USER 65532:65532
ENV CHAT_ROUNDS_LISTEN=0.0.0.0:8080 \
    CHAT_ROUNDS_METRICS_LISTEN=0.0.0.0:9090 \
    CHAT_ROUNDS_DATA=/data \
    CHAT_ROUNDS_DEMO=off
VOLUME /data
EXPOSE 8080 9090
ENTRYPOINT ["/usr/local/bin/chat-rounds"]
CMD ["serve"]
