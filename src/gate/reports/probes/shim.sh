#!/bin/bash
# Stands first on the PATH as `node`, `go` and `cargo`, and hands over to the real one.
name=${0##*/}
folder=${0%/*/*}
# Only what comes after it, since a wrapper that comes before may be what called it.
rest=:$PATH:
rest=${rest##*":$folder/bin:"}
if [[ -L $0.real ]]; then
  real=$(readlink "$0.real")
else
  real=$(PATH=${rest%:} type -P "$name") || { echo "$name: command not found" >&2; exit 127; }
fi

if [[ $PATH != *"$folder/bin"* ]]; then
  : # A test has called it.
elif [[ $name == node ]]; then
  hook=--require=$folder/node.cjs
  if [[ " $* $NODE_OPTIONS " =~ \ --(experimental-)?permission\  ]]; then
    # It would be refused the probe's files.
    export NODE_OPTIONS=${NODE_OPTIONS/"$hook"/}
  elif [[ $NODE_OPTIONS != *"$hook"* ]]; then
    # Scripts often replace NODE_OPTIONS.
    export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$hook"
  fi
elif [[ " $* " == *" test "* || " $* " == *" t "* ]]; then
  # The project's options are for the project's Node.
  PULLWRIGHT_NODE_OPTIONS=$NODE_OPTIONS NODE_OPTIONS= exec "$folder/guest-node" "$folder/wrap.cjs" "$real" "$@"
fi
exec "$real" "$@"
