#!/usr/bin/env bash
# Provides what `npm test` cannot: a private Docker engine with a test image, and Gitea. For Debian, as root.
#   eval "$(scripts/testbed.sh up)"; npm test; scripts/testbed.sh down
set -euo pipefail

dir=${PULLWRIGHT_TESTBED:-/var/tmp/pullwright-testbed}
image=pullwright-test:2
export DOCKER_HOST=unix://$dir/docker.sock

start_engine() {
  docker info >/dev/null 2>&1 && return
  rm -f "$dir/docker.pid"
  # A network namespace of its own keeps the engine off the machine's network. Sandboxes need none.
  setsid -f unshare -n sh -c 'ip link set lo up; exec dockerd --iptables=false --ip6tables=false --ip-forward=false \
    --ip-masq=false --bridge=none --data-root "$0/data" --exec-root "$0/exec" --pidfile "$0/docker.pid" \
    -H "unix://$0/docker.sock"' "$dir" </dev/null >"$dir/docker.log" 2>&1
  for _ in $(seq 120); do docker info >/dev/null 2>&1 && return; sleep 0.5; done
  tail "$dir/docker.log"
  return 1
}

# Made here, so that the tests pull nothing.
make_image() {
  docker image inspect "$image" >/dev/null 2>&1 && return
  local root=$dir/rootfs node npm
  node=$(readlink -f "$(command -v node)")
  npm=$(dirname "$(dirname "$(readlink -f "$(command -v npm)")")")
  rm -rf "$root"
  debootstrap --variant=minbase --include=git,ca-certificates,curl,procps,make,libatomic1 bookworm "$root" >"$dir/debootstrap.log"
  rm -rf "$root"/var/cache/apt/archives/*.deb
  mkdir -p "$root/usr/local/lib/node_modules"
  cp "$node" "$root/usr/local/bin/node"
  cp -a "$npm" "$root/usr/local/lib/node_modules/npm"
  ln -s ../lib/node_modules/npm/bin/npm-cli.js "$root/usr/local/bin/npm"
  ln -s ../lib/node_modules/npm/bin/npx-cli.js "$root/usr/local/bin/npx"
  tar -C "$root" -c . | docker import - "$image"
  rm -rf "$root"
}

# The engine has no network to build with, so the Dockerfile's own command runs in a chroot.
make_browser_image() {
  docker image inspect "$image-browser" >/dev/null 2>&1 && return
  local root=$dir/browser-rootfs container
  rm -rf "$root" && mkdir "$root"
  container=$(docker create "$image" true)
  docker export "$container" | tar -C "$root" -x
  docker rm "$container"
  cp -L /etc/resolv.conf /etc/hosts "$root/etc/"
  chroot "$root" sh -c "$(sed -n '/^RUN /,$ { s/^RUN //; p }' "$(dirname "$0")/../docker/browser.Dockerfile")" >"$dir/browser.log" 2>&1
  tar -C "$root" -c . | docker import - "$image-browser"
  rm -rf "$root"
}

# Under /usr, which a bubblewrap sandbox can read.
install_agents() {
  local prefix=/usr/local/lib/pullwright-testbed
  if ! command -v Xvfb xdotool xmessage import chromium | wc -l | grep -qx 5; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends xvfb xdotool x11-utils imagemagick chromium
  fi
  [ -d "$prefix/node_modules/opencode-ai" ] ||
    npm install --prefix "$prefix" --ignore-scripts opencode-ai@1.19.5 @playwright/mcp@0.0.88
}

up() {
  mkdir -p "$dir"
  if ! command -v dockerd debootstrap ip | wc -l | grep -qx 3; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends docker.io debootstrap iproute2
  fi
  [ -x "$dir/gitea/bin/gitea" ] || micromamba create -y -q -p "$dir/gitea" -c conda-forge gitea
  install_agents
  start_engine
  make_image
  make_browser_image
}

case ${1:-} in
  up)
    up >&2
    echo "export DOCKER_HOST=$DOCKER_HOST PULLWRIGHT_TEST_IMAGE=$image PULLWRIGHT_TEST_GITEA=$dir/gitea/bin/gitea"
    ;;
  down) [ ! -f "$dir/docker.pid" ] || kill "$(cat "$dir/docker.pid")" ;;
  *) echo "usage: $0 up|down" >&2; exit 2 ;;
esac
