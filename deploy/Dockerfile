# One image for each app. From the repository's root:
#   docker build -f deploy/Dockerfile --target planner -t hermes/planner:0.1.0 .
ARG NODE_IMAGE=node:22-bookworm-slim

FROM ${NODE_IMAGE} AS build
# Pass a mirror with --build-arg npm_config_registry=URL.
ARG npm_config_registry
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --include=dev --ignore-scripts
COPY . .
RUN cd proto && npx buf generate
RUN for app in gateway planner skill-executor index-builder; do \
      node tools/bootstrap/bundle-app.js $app /out/$app --with-packages || exit 1; \
    done

FROM ${NODE_IMAGE} AS base
ENV NODE_ENV=production HERMES_DATA_DIR=/data HERMES_MODEL_CACHE_DIR=/data/models
RUN install -d -o node -g node /data
WORKDIR /hermes
USER 1000:1000
ENTRYPOINT ["node", "/hermes/app/main.js"]

FROM base AS gateway
COPY --from=build /out/gateway /hermes
EXPOSE 8324

FROM base AS planner
COPY --from=build /out/planner /hermes
EXPOSE 8325 8326

FROM base AS index-builder
COPY --from=build /out/index-builder /hermes
EXPOSE 8325 8326

FROM base AS skill-executor
USER root
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates python3 python3-pip tini util-linux \
 && rm -rf /var/lib/apt/lists/*
USER 1000:1000
COPY --from=build /out/skill-executor /hermes
EXPOSE 8325 8326
# Node reaps no process that a skill has orphaned.
ENTRYPOINT ["tini", "--", "node", "/hermes/app/main.js"]
