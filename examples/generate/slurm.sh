#!/bin/bash
# Make the pack once:  femto generate "p p > t t~ j" --gridpack ttj.pack
# Then submit:         sbatch slurm.sh
#SBATCH --array=1-100
#SBATCH --cpus-per-task=1
#SBATCH --mem=1G
femto generate --from ttj.pack --events 1000000 --seed "$SLURM_ARRAY_TASK_ID" -o "ttj_$SLURM_ARRAY_TASK_ID.lhe.gz"
