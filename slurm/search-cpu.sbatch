#!/bin/bash
# Searches slides by example on processors. Most of its time goes to decoding slides.
#
#   sbatch search-cpu.sbatch gland.png slides/ -o hits/
#
#SBATCH --job-name=search --time=04:00:00
#SBATCH --ntasks=8
#SBATCH --cpus-per-task=8 --mem-per-cpu=512M
#SBATCH --signal=USR1@300 --requeue --open-mode=append  # stop cleanly before the limit, and resume
exec oncoscale-job search "$@"
