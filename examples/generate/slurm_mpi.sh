#!/bin/bash
# One run on many nodes; its events are those of a run on one.
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
mpirun --bind-to none femto generate "p p > t t~ j j j" --events 1000000 --seed 1 -o ttjjj.lhe.gz
