"""Links from a model's view of a person to dementia, death and diagnosis. These read outcomes."""

import attrs
import numpy as np
from scipy.special import softmax

from cohortpath.arrays import Array, Bools, Floats, Ints
from cohortpath.cohort.cohort import DIAGNOSES
from cohortpath.errors import NotEstimable
from cohortpath.model.cox import RiskSets, fit_cox

_N_KNOTS = 40
_FEWEST_EVENTS = 5
# Prior precisions of a log hazard ratio for one standard deviation.
_FREE, _SHRUNK = 0.5, 30.0


@attrs.frozen(eq=False)
class Hazard:
    """One cause's proportional hazard. `baseline` is its rate between each pair of knots."""

    coefficients: Floats
    baseline: Floats


@attrs.frozen(eq=False)
class RiskLink:
    """Cause-specific hazards on standardised predictors. The last rate goes on for ever."""

    center: Floats
    scale: Floats
    knots: Floats
    hazards: dict[str, Hazard]

    def probabilities(self, predictors: Floats, horizons: Floats) -> dict[str, Floats]:
        """(subjects, horizons) the chance that each cause comes first, and that "neither" does."""
        design = (predictors - self.center) / self.scale
        relative = {
            cause: np.exp(np.clip(design @ hazard.coefficients, -30, 30))[:, None]
            for cause, hazard in self.hazards.items()
        }
        free = np.ones(horizons.shape)
        found = {cause: np.zeros(horizons.shape) for cause in self.hazards}
        for piece, (start, width) in enumerate(
            zip(self.knots, np.diff(self.knots, append=np.inf), strict=True)
        ):
            rates = {
                cause: relative[cause] * it.baseline[piece] for cause, it in self.hazards.items()
            }
            total = sum(rates.values()) + 1e-300
            leaving = -free * np.expm1(-total * np.clip(horizons - start, 0, width))
            for cause, rate in rates.items():
                found[cause] += leaving * rate / total
            free -= leaving
        return found | {"neither": free}


@attrs.frozen(eq=False)
class DiagnosisLink:
    """A multinomial logit, with a row of (intercept, slopes) for each of `DIAGNOSES`."""

    coefficients: Floats

    def probabilities(self, predictors: Floats) -> Floats:
        return softmax(self.coefficients[:, 0] + predictors @ self.coefficients[:, 1:].T, axis=1)


@attrs.frozen(eq=False)
class Calibration:
    """What `calibrate` learned, and the range of landmarks that it was learned on."""

    landmarks: tuple[float, ...]
    risk: RiskLink
    diagnosis: DiagnosisLink | None


def fit_risk_link(
    predictors: Floats, free: Bools, duration: Floats, causes: dict[str, Bools], subject: Ints
) -> RiskLink:
    """Predictors that are not `free` are shrunk, so that with few events risk follows those."""
    if (n_events := len(np.unique(subject[causes["dementia"]]))) < _FEWEST_EVENTS:
        raise NotEstimable(
            f"Risk is not estimable: {n_events} of those at risk go on to dementia, and at least "
            f"{_FEWEST_EVENTS} are needed."
        )
    center, scale = predictors.mean(axis=0), predictors.std(axis=0)
    scale = np.where(scale > 1e-9, scale, np.inf)
    design = (predictors - center) / scale
    # Beyond the point where few are still followed, the average rate is all that is known.
    knots = np.linspace(0, np.quantile(duration, 0.98), _N_KNOTS + 1)
    hazards = {}
    for cause, event in causes.items():
        coefficients = fit_cox(design, duration, event, np.where(free, _FREE, _SHRUNK))
        times, steps = RiskSets(design, duration, event).hazard_steps(coefficients)
        rates = np.histogram(times, knots, weights=steps)[0] / np.diff(knots)
        # Two events' worth of the average rate, so that no period is said to be free of risk.
        rates += (rates.mean() - rates) * 2 / (len(times) + 2)
        hazards[cause] = Hazard(coefficients, np.append(rates, rates.mean()))
    return RiskLink(center, scale, knots, hazards)


def fit_diagnosis_link(predictors: Floats, labels: Array) -> DiagnosisLink | None:
    from sklearn.linear_model import LogisticRegression

    present = [name for name in DIAGNOSES if (labels == name).any()]
    if len(present) < 2:
        return None
    known = np.isin(labels, present)
    codes = (labels[known, None] == np.array(present, dtype=object)).argmax(axis=1)
    fit = LogisticRegression(max_iter=500).fit(predictors[known], codes)
    rows = np.column_stack([fit.intercept_, fit.coef_])
    coefficients = np.zeros((len(DIAGNOSES), rows.shape[1]))
    coefficients[:, 0] = -np.inf
    coefficients[[DIAGNOSES.index(name) for name in present]] = (
        rows if len(present) > 2 else [np.zeros_like(rows[0]), rows[0]]
    )
    return DiagnosisLink(coefficients)
