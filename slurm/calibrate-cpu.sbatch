#!/bin/bash
# Readies a detector for int8 on processors. It looks at a sample of tiles, so one rank is enough.
#
#   sbatch calibrate-cpu.sbatch model/model.onnx slides/ -o int8/
#
#SBATCH --job-name=calibrate --time=01:00:00
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8 --mem-per-cpu=1024M
#SBATCH --signal=USR1@300 --requeue --open-mode=append  # stop cleanly before the limit, and resume
exec oncoscale-job calibrate "$@"
