#!/bin/bash
# Fetches and tiles a cohort on processors. Downloads wait on each node's own disk, and a node's ranks write parts together.
#
#   sbatch tile-cpu.sbatch manifest.csv -o store/
#
#SBATCH --job-name=tile --time=08:00:00
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=8 --mem-per-cpu=768M
#SBATCH --signal=USR1@300 --requeue --open-mode=append  # stop cleanly before the limit, and resume
exec oncoscale-job tile "$@"
