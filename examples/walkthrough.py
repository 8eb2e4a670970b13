"""The Python interface from end to end, on a simulated ADNI download."""

from pathlib import Path
from tempfile import TemporaryDirectory

import cohortpath
from cohortpath.catalogue import build

# Read a cohort. With a real download, `cohortpath.read` is all that is needed.
with TemporaryDirectory() as folder:
    path = Path(folder, "ADNIMERGE.csv")
    build(cohortpath.Adapter, "adni").simulate(path, n_subjects=300, seed=0)
    cohort = cohortpath.read("adni", path)
print(cohort)
train, test = cohort.select(cohort.subjects[::2]), cohort.select(cohort.subjects[1::2])

# Fit. No diagnosis is looked at, and the number of subtypes is chosen on the training data.
model = cohortpath.preset(
    "mtm",
    states=["amyloid", "hippocampus"],
    observations=["adas13", "moca"],
    select={"n_clusters": [2, 3], "by": "bic"},
    n_starts=5,
)
fitted = model.fit(train, seed=0)
print(fitted.summary(), fitted.selection, fitted.parameters, sep="\n")

# Place new people from their first two years alone, and look three years on from there.
predicted = fitted.predict(test, at=2)
print(predicted["cluster"].to_series().value_counts())
forecast = fitted.forecast(test, horizons=[1, 3], at=2, level=0.9)
print(forecast.isel(subject=0).sel(feature="adas13").to_dataframe())

# Risks need outcomes, so they are a separate step.
fitted = fitted.calibrate(train, landmarks=[0, 2])
risk = fitted.risk(test, horizons=[3], at=2)
print(risk.to_series().describe())

# A model file is JSON with no participant in it.
with TemporaryDirectory() as folder:
    fitted.save(Path(folder, "model.json"))
    loaded = cohortpath.load(Path(folder, "model.json"))
print(loaded.sample(n_subjects=100, times=[0, 1, 2], seed=0))
