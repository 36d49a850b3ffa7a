#!/bin/bash
# Scores a model on processors. Test sets are seldom large enough for more ranks.
#
#   sbatch evaluate-cpu.sbatch model/model.onnx test-data/ -o scores/
#
#SBATCH --job-name=evaluate --time=01:00:00
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=8 --mem-per-cpu=512M
#SBATCH --signal=USR1@300 --requeue --open-mode=append  # stop cleanly before the limit, and resume
exec oncoscale-job evaluate "$@"
