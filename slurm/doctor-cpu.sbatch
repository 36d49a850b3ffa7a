#!/bin/bash
# Checks what a job would get on processors. Give sbatch or qsub the resources of the job that you plan.
#
#   sbatch doctor-cpu.sbatch -o results/
#
#SBATCH --job-name=doctor --time=00:10:00
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=2 --mem-per-cpu=512M
exec oncoscale-job doctor "$@"
