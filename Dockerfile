# One image for the server, the launcher, and the init container that brings the worker into a job's pod.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && strip target/release/weft

FROM debian:bookworm-slim AS base
# libxml2 is for the Postgres that a server downloads when it is given no database.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git git-lfs libxml2 openssh-client \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/weft /usr/local/bin/weft

FROM base AS bundle
RUN apt-get update && apt-get install -y --no-install-recommends patchelf
COPY deploy/bundle /usr/local/bin/bundle
RUN bundle /usr/local/bin/weft /usr/share/weft

FROM base
COPY --from=bundle /usr/share/weft /usr/share/weft
RUN useradd --uid 1000 --create-home --home-dir /var/lib/weft weft
USER 1000
ENV WEFT_DATA_DIR=/var/lib/weft/data WEFT_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["weft"]
CMD ["server"]
