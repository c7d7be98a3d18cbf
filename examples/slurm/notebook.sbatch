#!/bin/bash
# Runs a notebook on one card, and writes NAME-JOB.ipynb in the folder that you submit from.
# Usage, with `devicelab` on the PATH: sbatch notebook.sbatch NOTEBOOK [options of devicelab run]
#SBATCH --job-name=devicelab
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=00:20:00
set -euo pipefail

notebook=${1:?Name a notebook: sbatch notebook.sbatch NOTEBOOK}
shift

# Compute nodes often have no network. Slurm sets CUDA_VISIBLE_DEVICES.
export DEVICELAB_OFFLINE=1

# With exec, a job that is cancelled or out of time lasts until the cells so far are saved.
exec devicelab run "$notebook" --device cuda --output "$(basename "$notebook" .ipynb)-$SLURM_JOB_ID.ipynb" "$@"
