#!/bin/bash
# Finds differentially methylated regions on processors. One rank is enough for a genome in dozens of samples.
#
#   sbatch dmr-cpu.sbatch --samples sheet.csv -o dmrs/
#
#SBATCH --job-name=dmr --time=01:00:00
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16 --mem-per-cpu=1024M
#SBATCH --signal=USR1@300 --requeue --open-mode=append  # stop cleanly before the limit, and resume
exec oncoscale-job dmr "$@"
