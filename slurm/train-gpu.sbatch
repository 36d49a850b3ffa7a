#!/bin/bash
# Trains a model by allreduce on GPUs. The cores load and augment samples.
#
#   sbatch train-gpu.sbatch tissue store/ -o model/
#
#SBATCH --job-name=train --time=12:00:00
#SBATCH --nodes=1 --ntasks-per-node=4 --gpus-per-node=4  # one rank a GPU
#SBATCH --cpus-per-task=8 --mem-per-cpu=2048M
#SBATCH --signal=USR1@300 --requeue --open-mode=append  # stop cleanly before the limit, and resume
exec oncoscale-job train "$@" --strategy allreduce --device cuda
