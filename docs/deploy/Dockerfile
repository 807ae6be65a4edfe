# An image that serves one project. Put a Linux build of aura (`make dist`) in the project's folder, then:
#   docker build -t team-aura -f Dockerfile .
FROM node:24-bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates tini && rm -rf /var/lib/apt/lists/* \
    && install -d -o node -g node /project /var/lib/aura
COPY aura /usr/local/bin/aura

USER 1000
ENV AURA_HOME=/var/lib/aura
WORKDIR /project
# Add any scripts or OpenAPI documents that the config names.
COPY --chown=1000 aura.jsonc aura.lock* ./
# A replica then needs no package registry to start.
RUN aura trust --yes && aura mcp install --locked --yes

EXPOSE 8080
ENTRYPOINT ["tini", "--", "aura", "serve", "--http", "0.0.0.0:8080"]
