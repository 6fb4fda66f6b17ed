#!/bin/sh
# Runs a command in private namespaces that reach only 127.0.0.1. Needs unshare and iproute2.
# Restate's release check has no off switch, so its host name is pointed at loopback too.
# shellcheck disable=SC2016 # The inner shell expands them.
exec unshare --map-root-user --net --mount sh -ec '
  PATH=$PATH:/usr/sbin:/sbin ip link set lo up
  names=$(mktemp -d)
  echo "127.0.0.1 localhost $(hostname) api.github.com" > "$names/hosts"
  echo "nameserver 127.0.0.1" > "$names/resolv.conf"
  mount --bind "$names/hosts" /etc/hosts
  mount --bind "$names/resolv.conf" /etc/resolv.conf
  rm -r "$names"
  exec "$@"' sh "$@"
