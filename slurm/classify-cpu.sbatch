#!/bin/bash
# Maps tumour or codes reports on processors. Any number of ranks will do, on any nodes.
#
#   sbatch classify-cpu.sbatch slides/ --model tissue -o maps/
#
#SBATCH --job-name=classify --time=04:00:00
#SBATCH --ntasks=8
#SBATCH --cpus-per-task=8 --mem-per-cpu=512M
#SBATCH --signal=USR1@300 --requeue --open-mode=append  # stop cleanly before the limit, and resume
exec oncoscale-job classify "$@"
