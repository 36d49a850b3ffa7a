#!/bin/bash
# Traces colour edges on processors. Unfinished images take room in the output folder.
#
#   sbatch edges-cpu.sbatch slides/ -o edges/
#
#SBATCH --job-name=edges --time=04:00:00
#SBATCH --ntasks=8
#SBATCH --cpus-per-task=8 --mem-per-cpu=512M
#SBATCH --signal=USR1@300 --requeue --open-mode=append  # stop cleanly before the limit, and resume
exec oncoscale-job edges "$@"
