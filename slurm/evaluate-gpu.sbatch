#!/bin/bash
# Scores a model on GPUs. Test sets are seldom large enough for a second GPU.
#
#   sbatch evaluate-gpu.sbatch model/model.onnx test-data/ -o scores/
#
#SBATCH --job-name=evaluate --time=01:00:00
#SBATCH --nodes=1 --ntasks-per-node=1 --gpus-per-node=1  # one rank a GPU
#SBATCH --cpus-per-task=8 --mem-per-cpu=1024M
#SBATCH --signal=USR1@300 --requeue --open-mode=append  # stop cleanly before the limit, and resume
exec oncoscale-job evaluate "$@" --device cuda
