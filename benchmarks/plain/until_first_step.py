"""Trains Score, and exits when the optimizer takes its first step: MODEL DATASET WORKDIR."""

import os
import sys

from torch.optim.optimizer import register_optimizer_step_pre_hook

import mcqa_kit

model, dataset, workdir = sys.argv[1:]
register_optimizer_step_pre_hook(lambda *_: os._exit(0))
mcqa_kit.train("score", dataset, model=model, holdout=0.001, workdir=workdir)
sys.exit("No step was taken.")
