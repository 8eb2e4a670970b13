"""cohortpath beside each peer, on the same work. A peer that is not installed is skipped."""

import logging
import os
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import cohorts
import numpy as np
from timing import heading, paired, row, seconds, shown

import cohortpath

HERE = Path(__file__).parent
# Subjects, visits, features and states: the paper's size, and a shape that nothing was tuned on.
HMM_SHAPES = (1165, 5, 22, 10), (2500, 7, 13, 6)
LINEAR_SHAPES = (1181, 5, 8, 4), (3000, 4, 6, 3)


def report(work, peer, goal, ours, theirs, repeats):
    own, other, ratio = paired(ours, theirs, repeats)
    row(work, shown(own), peer, shown(other), f"{ratio:,.1f}x", f"{goal:,}x" if goal else "")


def our_iteration(cohort, dynamics, emission, n_more=400):
    """The difference between a long and a short fit, for each iteration that really ran."""

    def fit(n_iterations):
        engine = {"name": "variational-em", "n_starts": 1, "max_iter": n_iterations, "tol": 0}
        model = cohortpath.Model(
            dynamics=dynamics, emission=emission, engine=engine, returners=False
        )
        assert len(model.fit(cohort).history) == n_iterations

    return lambda: (seconds(lambda: fit(5 + n_more)) - seconds(lambda: fit(5))) / n_more


def dynamax_iteration(model, params, properties, emissions, n_iterations=100):
    """Its own EM step, compiled beforehand into one loop."""
    import jax

    def step(carry, _):
        statistics, fits = jax.vmap(lambda own: model.e_step(carry[0], own, None))(emissions)
        updated, state = model.m_step(carry[0], properties, statistics, carry[1])
        if hasattr(updated, "dynamics"):
            # Its update of the first Gaussian state gives NaN on many sequences, so is not used.
            updated = updated._replace(initial=carry[0].initial)
        return (updated, state), fits.sum()

    start = params, model.initialize_m_step_state(params, properties)
    loop = jax.jit(lambda carry: jax.lax.scan(step, carry, None, length=n_iterations)[1])
    assert np.isfinite(loop(start)).all()
    return lambda: seconds(lambda: loop(start).block_until_ready()) / n_iterations


def hmmlearn_iteration(values, n_states, covariance):
    from hmmlearn.hmm import GaussianHMM

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)

    def fit(n_iterations):
        model = GaussianHMM(
            n_states,
            covariance,
            n_iter=n_iterations,
            tol=-np.inf,
            implementation="scaling",
            random_state=0,
        )
        model.fit(values.reshape(-1, values.shape[2]), [values.shape[1]] * len(values))
        assert model.monitor_.iter == n_iterations

    return lambda: (seconds(lambda: fit(12)) - seconds(lambda: fit(2))) / 10


def hidden_markov(repeats):
    import jax
    from dynamax.hidden_markov_model import DiagonalGaussianHMM, GaussianHMM

    for n_subjects, n_visits, n_features, n_states in HMM_SHAPES:
        cohort = cohorts.cohort(n_subjects, n_visits, n_features, seed=n_subjects)
        values, chain = cohort.data["measurements"].values, {"name": "markov", "n_states": n_states}
        size = f"{n_subjects:,} x {n_visits} x {n_features}, {n_states} states"
        for name, kind, emission, goal in (
            ("diagonal", DiagonalGaussianHMM, "gaussian", 10),
            ("full", GaussianHMM, {"name": "gaussian", "covariance": "full"}, 4),
            ("diagonal with random effects", DiagonalGaussianHMM, "personalized-gaussian", 5),
        ):
            model, ours = kind(n_states, n_features), our_iteration(cohort, chain, emission)
            first = model.initialize(jax.random.PRNGKey(0), method="kmeans", emissions=values)
            work, theirs = (
                f"HMM iteration, {name}, {size}",
                dynamax_iteration(model, *first, values),
            )
            report(work, "dynamax", goal, ours, theirs, repeats)
            if (n_subjects, name) in ((1165, "diagonal"), (1165, "full")):
                report(
                    work, "hmmlearn", None, ours, hmmlearn_iteration(values, n_states, name[:4]), 3
                )


def linear_gaussian(repeats):
    import jax
    from dynamax.linear_gaussian_ssm import LinearGaussianSSM

    for n_subjects, n_visits, n_features, size in LINEAR_SHAPES:
        cohort = cohorts.cohort(n_subjects, n_visits, n_features, seed=n_subjects)
        model = LinearGaussianSSM(size, n_features)
        first = model.initialize(jax.random.PRNGKey(0))
        ours = our_iteration(
            cohort, {"name": "linear-gaussian", "n_latent": size}, "linear-gaussian"
        )
        theirs = dynamax_iteration(model, *first, cohort.data["measurements"].values)
        work = (
            f"Linear-Gaussian iteration, {n_subjects:,} x {n_visits} x {n_features}, {size} latent"
        )
        report(work, "dynamax", 3, ours, theirs, repeats)


def mtm(data, repeats):
    from unsupervised_multimodal_trajectory_modeling.linear_gaussian import (
        marginalizable_mixture_model as authors,
    )

    modalities = {
        "state": ["amyloid", "gm"],
        "cognition": ["ADNI_MEM", "ADNI_EF", "ADAS13", "MOCA"],
    }
    cohort = cohortpath.read(
        "table", data / "mtm_adni.csv", subject="subject", time="years", modalities=modalities
    )
    values = cohort.data["measurements"].values.swapaxes(0, 1)
    low, high = np.nanmin(values[..., :2], (0, 1)), np.nanmax(values[..., :2], (0, 1))
    states = 0.1 + 0.9 * (values[..., :2] - low) / (high - low)
    # Their objective is for the scaled states; ours is in the user's units.
    log_jacobian = len(cohort.rows.time) * np.log(0.9 / (high - low)).sum()
    model = cohortpath.preset("mtm", states=modalities["state"], paper=True, n_starts=1000)
    best = {}

    def ours():
        best["ours"] = model.fit(cohort).summary().objective - log_jacobian

    def theirs():
        mixture = authors.MMLinGaussSS_marginalizable(4, states, values[..., 2:], alpha=1.0)
        fit = mixture.train_with_multiple_random_starts(n_starts=30, use_cache=False)
        best["theirs"] = fit.e_complete_data_log_lik()

    times = lambda: seconds(ours) / 1000, lambda: seconds(theirs) / 31
    report("MTM start, paper protocol", "the authors' package", 1000, *times, repeats)
    row(
        "Its best objective: 1,000 starts and 31",
        f"{best['ours']:.1f}",
        "",
        f"{best['theirs']:.1f}",
        "",
        "",
    )


def peer_seconds(*command):
    """The time that a peer's script measures around its own work, and prints last."""
    return lambda: float(
        subprocess.run(command, capture_output=True, check=True).stdout.split()[-1]
    )


def msm(data, repeats):
    columns = {"subject": "PTNUM", "time": "years", "modalities": {"grade": ["state"]}}
    cohort = cohortpath.read("table", data / "cav.csv", levels={"state": list("1234")}, **columns)
    moves = [[0, 1], [0, 3], [1, 0], [1, 2], [1, 3], [2, 1], [2, 3]]
    model = cohortpath.Model(
        dynamics={"name": "continuous-markov", "structure": moves, "death": "state", "prior": 0},
        emission={"name": "categorical", "reads_state": "state", "prior": 0},
    )
    assert abs(2 * model.fit(cohort).summary().log_likelihood + 3968.798) < 0.01
    theirs = peer_seconds("Rscript", HERE / "msm_fit.R", data / "cav.csv")
    report(
        "Continuous-time fit of `cav.csv`",
        "R msm",
        5,
        lambda: seconds(lambda: model.fit(cohort)),
        theirs,
        repeats,
    )


def leaspy(data, repeats):
    columns = {"subject": "ID", "time": "age", "modalities": {"cognition": ["MMSE", "IST", "BVRT"]}}
    cohort = cohortpath.read("table", data / "paquid.csv", covariates=["age", "CEP"], **columns)
    test = cohort.select(cohort.subjects[::5])
    train = cohort.select(each for number, each in enumerate(cohort.subjects) if number % 5)
    model = cohortpath.preset("latent-course", covariates=["age", "CEP"])

    def ours():
        return seconds(lambda: model.fit(train).forecast(test, [2, 5, 10], at=5))

    theirs = peer_seconds(os.environ["LEASPY_PYTHON"], HERE / "leaspy_fold.py", data / "paquid.csv")
    report("`latent-course` fit and forecast, a PAQUID fold", "Leaspy", 10, ours, theirs, repeats)


def main(repeats=5):
    heading("Beside peers", "Work", "cohortpath", "Peer", "Peer's time", "Ratio", "Goal")
    data = Path(folder) if (folder := os.environ.get("COHORTPATH_DATA")) else None
    skipped = []
    if data and find_spec("unsupervised_multimodal_trajectory_modeling"):
        mtm(data, 3)
    else:
        skipped.append("the MTM package (the `bench` extra and COHORTPATH_DATA)")
    if data and shutil.which("Rscript"):
        msm(data, repeats)
    else:
        skipped.append("msm (R with msm, and COHORTPATH_DATA)")
    if data and "LEASPY_PYTHON" in os.environ:
        leaspy(data, 3)
    else:
        skipped.append("Leaspy (LEASPY_PYTHON and COHORTPATH_DATA)")
    if find_spec("dynamax"):
        import jax

        jax.config.update("jax_enable_x64", True)
        hidden_markov(repeats)
        linear_gaussian(repeats)
    else:
        skipped.append("dynamax and hmmlearn (the `bench` extra)")
    for peer in skipped:
        print(f"\nSkipped {peer}.")
