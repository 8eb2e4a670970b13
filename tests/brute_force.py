"""Likelihoods the slow way, from a fit's public parameters and the user's own table."""

from itertools import product

import numpy as np
from scipy.linalg import expm
from scipy.special import logsumexp
from scipy.stats import norm


def subjects(frame):
    return [own for _, own in frame.groupby("subject")]


def normal_log_density(values, mean, covariance):
    """Of the cells that are not NaN. `mean` and `covariance` may be stacks."""
    seen = ~np.isnan(values)
    error, covariance = (values - mean)[..., seen], covariance[..., seen, :][..., seen]
    squares = (error * np.linalg.solve(covariance, error[..., None])[..., 0]).sum(axis=-1)
    return -(squares + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2


def mixed(fitted, of_cluster):
    """Each subject's log-likelihood, given a function from one cluster's parameters to theirs."""
    parameters = fitted.parameters
    each = [of_cluster(parameters.sel(cluster=name)) for name in fitted.clusters]
    return logsumexp(each, axis=0, b=parameters["weight"].values[:, None])


def effect(parameters, name, own, training, during=False):
    """(visits, ...) an effect times its covariates, as at each visit or in the gap before it."""
    if name not in parameters:
        return np.zeros((len(own), 1))
    names = list(parameters[parameters[name].dims[-1]].values)
    values = own[names].to_numpy()
    if during:
        ageing = np.diff(own["time"], prepend=0)[:, None] / 2 * [each == "age" for each in names]
        values = np.roll(values, 1, axis=0) + ageing
    centred = values - training[names].to_numpy().mean(axis=0)
    return np.einsum("...c,vc->v...", parameters[name].values, centred)


def n_steps(gap, step):
    return 1 if step == "visit" else max(1, round(gap / step))


def joint_states(mean, covariance, moves):
    """The means (visits, size) and the joint covariance, from each gap's (matrix, shift, noise)."""
    means, size = [mean], len(mean)
    for matrix, shift, noise in moves:
        means.append(matrix @ means[-1] + shift)
        cross = matrix @ covariance[-size:]
        newest = cross[:, -size:] @ matrix.T + noise
        covariance = np.block([[covariance, cross.T], [cross, newest]])
    return np.array(means), covariance


def joint_stepped(parameters, own, training, step, states):
    """The joint normal of `states` and then the features at each visit, for linear steps."""
    matrix, size = parameters["transition"].values, parameters.sizes["state"]
    pushes = effect(parameters, "transition_effect", own, training, during=True)
    pushes = pushes + parameters["transition_intercept"].values
    moves = []
    for gap, push in zip(np.diff(own["time"]), pushes[1:], strict=True):
        powers = [np.linalg.matrix_power(matrix, n) for n in range(n_steps(gap, step))]
        noise = sum(each @ parameters["transition_covariance"].values @ each.T for each in powers)
        moves.append((matrix @ powers[-1], sum(powers) @ push, noise))
    first = effect(parameters, "initial_effect", own, training)[0]
    first = first + parameters["initial_mean"].values
    mean, covariance = joint_states(first, parameters["initial_covariance"].values, moves)
    before = (len(states), 0)
    loading = np.vstack([np.eye(len(states), size), parameters["loading"].values])
    offset = effect(parameters, "covariate_effect", own, training) + parameters["intercept"].values
    noise = np.pad(parameters["noise_covariance"].values, (before, before))
    return _read_out(mean, covariance, loading, np.pad(offset, ((0, 0), before)), noise)


def joint_continuous(parameters, own, training):
    """The same for levels and rates, discretised by Van Loan's block exponential."""
    size = parameters.sizes["feature"]
    drift = np.eye(2 * size, k=size)
    diffusion = np.pad(parameters["diffusion"].values, (0, size))
    pushes = effect(parameters, "rate_change", own, training, during=True)
    pushes = pushes - effect(parameters, "rate_change", own, training)[0] + np.zeros(size)
    moves = []
    for gap, push in zip(np.diff(own["time"]), pushes[1:], strict=True):
        block = expm(np.block([[-drift, diffusion], [0 * drift, drift.T]]) * gap)
        matrix = block[2 * size :, 2 * size :].T
        noise = matrix @ block[: 2 * size, 2 * size :]
        moves.append((matrix, np.pad(push * gap, (0, size)), noise))
    first = [
        parameters[name].values + effect(parameters, f"{name}_effect", own, training)[0]
        for name in ("level", "rate")
    ]
    level, rate, cross = (
        parameters[f"{name}_covariance"].values for name in ("level", "rate", "rate_level")
    )
    spread = np.block([[level, cross.T], [cross, rate]])
    mean, covariance = joint_states(np.concatenate(first), spread, moves)
    offset = effect(parameters, "covariate_effect", own, training)
    noise = parameters["noise_covariance"].values
    return _read_out(mean, covariance, np.eye(size, 2 * size), offset, noise)


def _read_out(mean, covariance, loading, offset, noise):
    whole = np.kron(np.eye(len(mean)), loading)
    spread = whole @ covariance @ whole.T + np.kron(np.eye(len(mean)), noise)
    return (mean @ loading.T + offset).ravel(), spread


def conditioned(values, mean, covariance):
    """Every cell's mean and standard deviation, given those that are not NaN."""
    seen = ~np.isnan(values)
    gain = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen]).T
    variance = np.diag(covariance - gain @ covariance[seen])
    return mean + gain @ (values - mean)[seen], np.sqrt(np.maximum(variance, 0))


def mixture_cdf(values, log_weights, means, sds):
    """Components are along the first axis."""
    return np.exp(log_weights - logsumexp(log_weights)) @ norm.cdf(values, means, sds)


def first_state(parameters, own, training):
    odds = np.exp(np.nan_to_num(effect(parameters, "initial_effect", own, training)[0]))
    odds = odds * parameters["initial_probability"].values
    return odds / odds.sum()


def generators(parameters, own, training):
    """The intensity matrix in each gap."""
    ratios = np.exp(np.nan_to_num(effect(parameters, "transition_effect", own, training, True)))
    intensity = parameters["intensity"].values
    off = [intensity * (1 - np.eye(len(intensity))) * ratio for ratio in ratios[1:]]
    return [each - np.diag(each.sum(axis=1)) for each in off]


def chain_tables(parameters, own, training, step=None):
    """The transition matrix across each gap."""
    gaps = np.diff(own["time"])
    if "intensity" in parameters:
        pairs = zip(generators(parameters, own, training), gaps, strict=True)
        return [expm(generator * gap) for generator, gap in pairs]
    ratios = np.exp(np.nan_to_num(effect(parameters, "transition_effect", own, training, True)))
    odds = [parameters["transition_matrix"].values * ratio for ratio in ratios[1:]]
    return [
        np.linalg.matrix_power(each / each.sum(axis=1, keepdims=True), n_steps(gap, step))
        for each, gap in zip(odds, gaps, strict=True)
    ]


def all_paths(initial, tables):
    """Every path (paths, visits), and its log probability."""
    paths = np.array(list(product(range(len(initial)), repeat=len(tables) + 1)))
    chance = initial[paths[:, 0]]
    for visit, table in enumerate(tables):
        chance = chance * table[paths[:, visit], paths[:, visit + 1]]
    with np.errstate(divide="ignore"):
        return paths, np.log(chance)


def joint_given_paths(parameters, own, training, paths, dose=None):
    """For each path, the joint normal of a subject's cells, with their effects integrated out."""
    size, n_visits = parameters.sizes["feature"], len(own)
    mean = parameters["mean"].values[paths] + effect(parameters, "covariate_effect", own, training)
    if "covariance" in parameters:
        noise = parameters["covariance"].values
    else:
        noise = parameters["sd"].values[..., None] ** 2 * np.eye(size)
    covariance = np.einsum("pvfg,vw->pvfwg", noise[paths], np.eye(n_visits))
    covariance = covariance.reshape(len(paths), n_visits * size, -1)
    if "offset_sd" in parameters:
        covariance += np.kron(
            np.ones((n_visits,) * 2), np.diag(parameters["offset_sd"].values ** 2)
        )
    if dose:
        doses = own[dose].to_numpy()
        mean += parameters["input_effect"].values[paths] * doses[:, None]
        covariance += np.kron(
            np.outer(doses, doses), np.diag(parameters["response_sd"].values ** 2)
        )
    return mean.reshape(len(paths), -1), covariance


def scored_paths(fitted, parameters, own, training):
    """Every path, its log probability with the subject's normal features, and their joint."""
    step = getattr(fitted.model.dynamics, "step", None)
    tables = chain_tables(parameters, own, training, step)
    paths, prior = all_paths(first_state(parameters, own, training), tables)
    dose = getattr(fitted.model.emission, "input", None)
    joint = joint_given_paths(parameters, own, training, paths, dose)
    values = own[fitted.features].to_numpy().ravel()
    return paths, prior + normal_log_density(values, *joint), joint


def enumerated(fitted, frame, training):
    """Each subject's exact log-likelihood under a hidden chain with normal features."""
    return mixed(
        fitted,
        lambda parameters: [
            logsumexp(scored_paths(fitted, parameters, own, training)[1]) for own in subjects(frame)
        ],
    )


def with_later_visit(own, years, features):
    """A subject's rows and one more, `years` on, at which nothing is measured."""
    longer = own.iloc[[*range(len(own)), -1]].reset_index(drop=True)
    longer.loc[len(own), features] = np.nan
    longer.loc[len(own), ["time", "age"]] += years
    return longer
