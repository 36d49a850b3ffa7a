#!/bin/bash
# Writes a store as PNG files or coordinates on processors. Many small files are slow on a parallel file system, however many ranks write them.
#
#   sbatch export-cpu.sbatch store/ --as png -o patches/
#
#SBATCH --job-name=export --time=02:00:00
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=4 --mem-per-cpu=512M
#SBATCH --signal=USR1@300 --requeue --open-mode=append  # stop cleanly before the limit, and resume
exec oncoscale-job export "$@"
