#!/bin/sh
# Writes what docker-compose.yml needs: new passwords in .env, and an empty config. It keeps whatever is already set.
set -eu
cd "$(dirname "$0")/.."

secret() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }
put() { grep -q "^$1=." .env || printf '%s=%s\n' "$1" "$2" >>.env; }

touch .env
chmod 600 .env
[ -z "$(tail -c1 .env)" ] || echo >>.env
put POSTGRES_PASSWORD "$(secret)"
put REDIS_PASSWORD "$(secret)"
put PULLWRIGHT_TOKEN "pw_$(secret)"

# The workers are not root, so they need the group that owns the engine's socket, as a container sees it.
socket=/var/run/docker.sock
group=0
if [ "$(uname)" = Linux ]; then
  case ${DOCKER_HOST:-} in unix://*) socket=${DOCKER_HOST#unix://} ;; esac
  group=$(stat -Lc %g "$socket")
fi
put DOCKER_SOCKET "$socket"
put DOCKER_GID "$group"

if [ ! -e config/config.yaml ]; then
  umask 022
  mkdir -p config
  echo "# The operator's config: see docs/configuration.md." >config/config.yaml
fi
echo "Add your model's key and your forge's token to .env, then run: docker compose up -d"
