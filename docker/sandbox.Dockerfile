# The default sandbox image. Pullwright builds it on first use, and again when this file changes.
# The base must be Debian with Node 26; `sandbox.baseImage` in the config names it.
ARG BASE_IMAGE=node:26-trixie-slim
FROM ${BASE_IMAGE}

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      build-essential ca-certificates curl git golang-go jq libpq-dev pkg-config procps \
      python-is-python3 python3 python3-dev python3-pip python3-venv ripgrep unzip xz-utils \
 && rm -rf /var/lib/apt/lists/*

# Lets Go fetch the toolchain that a go.mod asks for.
ENV GOTOOLCHAIN=auto
