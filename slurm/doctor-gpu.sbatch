#!/bin/bash
# Checks what a job would get on GPUs. Give sbatch or qsub the resources of the job that you plan.
#
#   sbatch doctor-gpu.sbatch -o results/
#
#SBATCH --job-name=doctor --time=00:10:00
#SBATCH --nodes=1 --ntasks-per-node=4 --gpus-per-node=4  # one rank a GPU
#SBATCH --cpus-per-task=2 --mem-per-cpu=512M
exec oncoscale-job doctor "$@" --device cuda
