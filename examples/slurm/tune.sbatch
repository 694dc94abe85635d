#!/usr/bin/env bash
# One shard of a job array that counts from 1; see submit.
#SBATCH --job-name=hone-tune
# Another job on the node would disturb the timing.
#SBATCH --exclusive
set -euo pipefail
folder=$1
shift

# SQLite's locks cannot be trusted on a network file system, so each shard has a log of its own.
exec hone tune "$@" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" --log "$folder/shard-$SLURM_ARRAY_TASK_ID.db"
