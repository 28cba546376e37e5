# The image of the API, the scheduler and the workers. Build it from the project's root.
ARG BASE_IMAGE=node:26-trixie-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
# Types and source maps are no use at run time.
RUN node scripts/build.mjs \
 && npm prune --omit=dev --ignore-scripts \
 && find node_modules dist -type f \( -name '*.map' -o -name '*.d.ts' -o -name '*.d.[cm]ts' \) -delete \
 && mkdir /package && mv package.json node_modules dist migrations docker examples /package

FROM ${BASE_IMAGE}
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates git git-lfs openssh-client \
 && rm -rf /var/lib/apt/lists/* \
 && ln -s /app/dist/cli/main.js /usr/local/bin/pullwright \
 && install -d -o node -g node -m 700 /data
COPY --from=build /package /app
ENV PULLWRIGHT_HOME=/data NODE_ENV=production
USER node
WORKDIR /data
ENTRYPOINT ["pullwright"]
CMD ["serve", "--host", "0.0.0.0"]
