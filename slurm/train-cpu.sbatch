#!/bin/bash
# Trains a model by downpour on processors. Rank 0 is the parameter server, and the others work.
#
#   sbatch train-cpu.sbatch tissue store/ -o model/
#
#SBATCH --job-name=train --time=12:00:00
#SBATCH --ntasks=9
#SBATCH --cpus-per-task=8 --mem-per-cpu=768M
#SBATCH --signal=USR1@300 --requeue --open-mode=append  # stop cleanly before the limit, and resume
exec oncoscale-job train "$@"
