#!/usr/bin/env bash
# An earlier Compose file kept Temporal's databases in Sekali's PostgreSQL. This
# moves them to Temporal's own server, and does nothing if there are none. It
# can be interrupted and run again. The originals stay, as NAME_moved.
#
# Usage: move-temporal.sh FROM TO, each a connection string such as host=postgres.
set -euo pipefail
from=$1 to=$2

sql() { psql --no-psqlrc --quiet --no-align --tuples-only --dbname "$1 dbname=postgres" --command "$2"; }

for name in temporal temporal_visibility; do
  found=$(sql "$from" "SELECT datname FROM pg_database WHERE datname IN ('$name', '${name}_moving')")
  [[ -n $found ]] || continue

  # A database in use cannot be renamed, so no Temporal server writes during the copy.
  [[ $found == "${name}_moving" ]] || sql "$from" "ALTER DATABASE $name RENAME TO ${name}_moving"

  # The copy is one transaction, which replaces only what an interrupted run has left.
  pg_dump --dbname "$from dbname=${name}_moving" --format=custom |
    pg_restore --dbname "$to dbname=$name" --clean --if-exists --single-transaction
  sql "$from" "ALTER DATABASE ${name}_moving RENAME TO ${name}_moved"
  echo "Moved the database $name."
done
