#!/bin/sh
# The part of the official image's start-up that docker-compose.yml relies on.
set -eu
export PGDATA=/var/lib/postgresql/data
if [ ! -s $PGDATA/PG_VERSION ]; then
  echo "$POSTGRES_PASSWORD" >/tmp/password
  initdb -U "$POSTGRES_USER" --pwfile /tmp/password -A scram-sha-256 -E UTF8 --no-sync
  echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
  echo "listen_addresses = '*'" >>$PGDATA/postgresql.conf
  echo "host all all all scram-sha-256" >>$PGDATA/pg_hba.conf
fi
exec "$@"
