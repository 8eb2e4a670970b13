"""Prints the seconds that Leaspy takes to fit and forecast one PAQUID fold.

Leaspy pins older libraries, so this runs in an environment of its own.
"""

import sys
import time

import pandas as pd
import torch
from leaspy.io.data import Data
from leaspy.models import LogisticModel

BEST = pd.Series({"MMSE": 30, "IST": 40, "BVRT": 15})

torch.set_num_threads(1)  # its tensors are small, and more threads are slower
visits = pd.read_csv(sys.argv[1])
scores = (1 - visits[BEST.index] / BEST).assign(ID=visits["ID"].astype(str), TIME=visits["age"])
held_out = pd.factorize(visits["ID"])[0] % 5 == 0
landmark = scores.groupby("ID")["TIME"].transform("min") + 5
history = scores[held_out & (scores["TIME"] <= landmark)].dropna(subset=BEST.index, how="all")

start = time.perf_counter()
model = LogisticModel(name="logistic", source_dimension=1, dimension=len(BEST))
quiet = {"seed": 0, "progress_bar": False}
model.fit(Data.from_dataframe(scores[~held_out]), "mcmc_saem", n_iter=3000, **quiet)
people = model.personalize(Data.from_dataframe(history), "scipy_minimize", **quiet)
ages = history.groupby("ID")["TIME"].min()
model.estimate({each: [age + 7, age + 10, age + 15] for each, age in ages.items()}, people)
print(time.perf_counter() - start)
