#!/usr/bin/env bash
# Joins the shards' logs; see submit.
#SBATCH --job-name=hone-merge
#SBATCH --exclusive
set -euo pipefail
folder=$1
shift

hone log merge "$folder/all.db" "$folder"/shard-*.db
# No shard saw the whole model, so this is where its fusions are confirmed.
hone tune "$@" --log "$folder/all.db" --retime
