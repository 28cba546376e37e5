#!/usr/bin/env bash
# Brings docker-compose.yml up on a private engine that has no network, and runs a job through it. For Debian, as root,
# after `scripts/testbed.sh up`. The three public images are stand-ins made here, from Debian's packages.
set -euo pipefail
cd "$(dirname "$0")/../.."

dir=${PULLWRIGHT_COMPOSE_TESTBED:-/var/tmp/pullwright-compose}
export DOCKER_HOST=unix://$dir/docker.sock DOCKER_CONFIG=$dir/client
compose() { docker compose --project-directory "$dir/project" -f "$dir/project/docker-compose.yml" -f "$dir/project/test/compose/counterparts.yml" "$@"; }
expect() { [ "$2" = "$3" ] && echo "ok: $1" || { echo "FAILED: $1: got '$2', not '$3'"; compose logs --tail 30; exit 1; }; }

install_client() {
  [ -e "$dir/tools" ] || micromamba create -y -q -p "$dir/tools" -c conda-forge docker-compose docker-buildx
  mkdir -p "$DOCKER_CONFIG/cli-plugins"
  find "$dir/tools" -type f \( -name docker-compose -o -name docker-buildx \) -exec ln -sf {} "$DOCKER_CONFIG/cli-plugins" \;
}

# Its bridges and firewall rules exist only in its own network namespace.
start_engine() {
  setsid -f unshare -n sh -c 'ip link set lo up; exec dockerd --data-root "$0/data" --exec-root "$0/exec" \
    --pidfile "$0/docker.pid" --ip6tables=false -H "unix://$0/docker.sock"' "$dir" </dev/null >"$dir/docker.log" 2>&1
  for _ in $(seq 120); do docker info >/dev/null 2>&1 && return; sleep 0.5; done
  tail "$dir/docker.log"
  return 1
}

make_stand_ins() {
  docker image inspect redis:8-trixie >/dev/null 2>&1 && return
  local root=$dir/rootfs
  rm -rf "$root"
  debootstrap --variant=minbase --include=git,git-lfs,openssh-client,ca-certificates,libatomic1 bookworm "$root" >"$dir/debootstrap.log"
  chroot "$root" useradd --create-home --uid 1000 node
  rm -rf "$root"/var/cache/apt/archives/*.deb
  mkdir -p "$root/usr/local/lib/node_modules"
  cp "$(readlink -f "$(command -v node)")" "$root/usr/local/bin/node"
  cp -a "$(dirname "$(dirname "$(readlink -f "$(command -v npm)")")")" "$root/usr/local/lib/node_modules/npm"
  ln -s ../lib/node_modules/npm/bin/npm-cli.js "$root/usr/local/bin/npm"
  tar -C "$root" -c . | docker import - stand-in:base

  (cd "$root/tmp" && apt-get -qq download $(apt-cache depends --recurse --important postgresql-15 redis-server | grep '^\w' | sort -u))
  for deb in "$root"/tmp/*.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -x --skip-old-files --keep-directory-symlink -C "$root"; done
  rm "$root"/tmp/*.deb
  chroot "$root" sh -c 'useradd -r postgres && useradd -r redis && install -d -o redis /data &&
    install -d -o postgres -m 700 /var/lib/postgresql/data && install -d -o postgres /run/postgresql'
  install test/compose/postgres-entrypoint.sh "$root/entrypoint.sh"
  tar -C "$root" -c . | docker import -c 'ENV PATH=/usr/lib/postgresql/15/bin:/usr/bin:/bin' - stand-in:servers
  rm -rf "$root"
  printf 'FROM stand-in:servers\nUSER postgres\nENTRYPOINT ["/entrypoint.sh"]\n' | docker build -q -t postgres:17-trixie -
  printf 'FROM stand-in:servers\nWORKDIR /data\n' | docker build -q -t redis:8-trixie -
}

# The build cannot reach a registry, so its base image brings npm's cache.
make_node_image() {
  mkdir -p "$dir/node"
  cmp -s package-lock.json "$dir/node/package-lock.json" && return
  cp package.json package-lock.json .npmrc "$dir/node"
  (cd "$dir/node" && npm ci --ignore-scripts --cache cache && rm -rf node_modules)
  printf 'FROM stand-in:base\nCOPY cache /root/.npm\nENV npm_config_offline=true npm_config_registry=%s\n' \
    "$(npm config get registry)" | docker build -q -t node:26-trixie-slim -f - "$dir/node"
}

finish() {
  compose down --volumes >/dev/null 2>&1 || true
  kill "$(cat "$dir/docker.pid")"
}

mkdir -p "$dir"
install_client
start_engine
trap finish EXIT
make_stand_ins
make_node_image

rm -rf "$dir/project"
mkdir "$dir/project"
git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -x -C "$dir/project"
expect "it does not start without passwords" "$(compose config >/dev/null 2>&1 && echo started || echo refused)" refused
"$dir/project/scripts/prepare-compose.sh"
cp test/compose/config.yaml "$dir/project/config"
# Built apart, because Compose builds only with a buildx that states its version, and conda-forge's does not.
docker build -f "$dir/project/docker/service.Dockerfile" -t pullwright-api -t pullwright-scheduler -t pullwright-worker "$dir/project"
compose up --no-build --detach --wait --scale worker=3
compose ps

expect "three workers are healthy" "$(compose ps worker --format '{{.Health}}' | grep -cx healthy)" 3
expect "only the API is published, on loopback" "$(docker ps --format '{{.Ports}}' | grep -e '->')" "127.0.0.1:3900->3900/tcp"
expect "the API answers there" "$(nsenter -n -t "$(cat "$dir/docker.pid")" curl -s --noproxy '*' 127.0.0.1:3900/readyz)" '{"status":"ok"}'
expect "a worker is not root" "$(compose exec -T worker id -un)" node
expect "Redis appends and evicts nothing" "$(for name in appendonly maxmemory-policy; do compose exec -T redis redis-cli config get $name; done | xargs)" "appendonly yes maxmemory-policy noeviction"
expect "Redis wants its password" "$(compose exec -T redis env -u REDISCLI_AUTH redis-cli ping | head -c 6)" NOAUTH

outcome() { compose exec -T api pullwright "$@" --json | node -p 'JSON.parse(fs.readFileSync(0)).outcome'; }
expect "a job is verified and pushed" "$(outcome run git://counterparts/sum.git 'Fix the sum.' --key first)" branch_pushed
expect "no sandbox is left" "$(docker ps -aq --filter label=pullwright.job)" ""
compose down
compose up --detach --wait
expect "the job outlives the containers" "$(compose exec -T api pullwright jobs list | grep -c branch_pushed)" 1
compose exec -T api du -sm /app
