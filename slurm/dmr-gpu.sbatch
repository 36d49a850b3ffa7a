#!/bin/bash
# Runs HPG-DHunter's method on GPUs. Only the transform uses the GPU; the default method has no use for one.
#
#   sbatch dmr-gpu.sbatch --samples sheet.csv -o dmrs/
#
#SBATCH --job-name=dmr --time=01:00:00
#SBATCH --nodes=1 --ntasks-per-node=1 --gpus-per-node=1  # one rank a GPU
#SBATCH --cpus-per-task=16 --mem-per-cpu=1024M
#SBATCH --signal=USR1@300 --requeue --open-mode=append  # stop cleanly before the limit, and resume
exec oncoscale-job dmr "$@" --method dhunter --device cuda
