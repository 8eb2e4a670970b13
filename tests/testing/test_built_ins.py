import pytest

import cohortpath
from cohortpath.catalogue import registry
from cohortpath.testing import run_checks
from cohortpath.testing.sample import BIOMARKERS
from tables import write

BUILT_IN = [(e.kind, e.name) for e in registry.entries() if e.distribution == "cohortpath"]
# Downloads for the adapters with no simulator. The people are made up.
SAMPLES = {
    "nacc": """
        NACCID,VISITYR,VISITMO,VISITDAY,BIRTHYR,BIRTHMO,SEX,NACCUDSD,NACCMMSE
        NACC000001,2006,4,17,1944,2,2,1,29
        NACC000001,2008,6,18,1944,2,2,3,26
        NACC000002,2015,7,16,1935,10,1,4,18
    """,
    "oasis": """
        Subject ID,MRI ID,Group,Visit,MR Delay,M/F,Age,EDUC,MMSE,CDR,nWBV
        OAS2_9001,OAS2_9001_MR1,Converted,1,0,M,81,14,29,0,0.701
        OAS2_9001,OAS2_9001_MR3,Converted,3,1461,M,85,14,27,0.5,0.681
        OAS2_9002,OAS2_9002_MR1,Demented,1,0,F,75,12,20,1,0.736
    """,
}
OPTIONS = {"atrophy": {"features": BIOMARKERS}, "bootstrap": {"replicates": 20}}


def assert_conforms(component, **given):
    outcomes = run_checks(component, **given)
    assert [each for each in outcomes if each.status == "failed"] == []
    assert sum(each.status == "passed" for each in outcomes) >= 8
    return {each.check: each.status for each in outcomes}


@pytest.mark.parametrize(("kind", "name"), BUILT_IN)
def test_every_built_in_conforms(kind, name, tmp_path):
    component = registry.entry(kind, name).load()
    path = write(tmp_path / "sample.csv", SAMPLES[name]) if name in SAMPLES else None
    assert_conforms(component(**OPTIONS[name]) if name in OPTIONS else component, path=path)


@pytest.mark.parametrize(
    ("kind", "name", "options"),
    [
        ("emission", "gaussian", {"covariance": "full", "covariates": ["age", "sex"]}),
        ("emission", "gaussian", {"covariance": "tied"}),
        ("emission", "by-feature", {"emissions": {"rating": "categorical", "errors": "ordinal"}}),
        ("emission", "linear-gaussian", {"covariance": "diagonal", "covariates": ["age"]}),
        ("dynamics", "markov", {"structure": "forward", "covariates": ["age"]}),
        ("dynamics", "continuous-markov", {"covariates": ["sex"], "initial_covariates": ["age"]}),
        ("dynamics", "linear-sde", {"covariates": ["age"]}),
    ],
)
def test_so_do_other_options(kind, name, options):
    assert_conforms(registry.build(kind, name, **options))


def test_the_matrix_product_path_conforms():
    model = cohortpath.preset("mtm", states=BIOMARKERS)
    found = assert_conforms(model.emission, partner=model.dynamics)
    assert found["design agrees with the likelihood"] == "passed"
