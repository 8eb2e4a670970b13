"""Stages, and the routes between them, read from a transition matrix."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import attrs
import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.errors import ConfigError, suggest
from cohortpath.numbering import letter, roman

DEATH = "Death"
# A main move between stages carries at least this share of what leaves the first.
_MAIN_SHARE = 0.25


@attrs.frozen(eq=False)
class Stages:
    """Groups of states that people move within more than between.

    Attributes:
        of_state: Each state's stage.
        state_names: Each state's stage and its place there, such as "A-II".
        routes: The main ways from a stage that nothing leads to, to one that leads nowhere.
        matrix: The transition matrix that they were read from.
    """

    of_state: tuple[str, ...]
    state_names: tuple[str, ...]
    routes: tuple[tuple[str, ...], ...]
    matrix: Floats = attrs.field(repr=False)


def find_stages(
    matrix: Floats, names: Sequence[str] | Mapping[str, str] | None = None, mortal: bool = False
) -> Stages:
    """Stages for states in order of severity. If `mortal`, the last is a stage of its own."""
    n_living = len(matrix) - mortal
    moves = np.asarray(matrix)[:n_living, :n_living] * (1 - np.eye(n_living))
    group = _communities(moves + moves.T)
    ranked = sorted(set(group), key=lambda own: np.flatnonzero(group == own).mean())
    stage = np.array([ranked.index(own) for own in group])
    labels = _names(len(ranked), names)
    places = [(stage[: state + 1] == own).sum() for state, own in enumerate(stage)]
    state_names = [
        f"{labels[own]}-{roman(place)}" for own, place in zip(stage, places, strict=True)
    ]
    members = np.eye(len(ranked))[stage]
    flow = members.T @ moves @ members * (1 - np.eye(len(ranked)))
    main = (flow > flow.T) & (flow > 0.01) & (flow >= _MAIN_SHARE * flow.sum(axis=1, keepdims=True))
    sources = np.flatnonzero(main.any(axis=1) & ~main.any(axis=0))
    routes = [route for source in sources for route in _routes(main, (int(source),))]
    return Stages(
        of_state=(*(labels[own] for own in stage), *[DEATH] * mortal),
        state_names=(*state_names, *[DEATH] * mortal),
        routes=tuple(tuple(labels[own] for own in route) for route in routes),
        matrix=matrix,
    )


def _communities(links: Floats) -> Ints:
    """A partition of high modularity: the best merge or single move, until none helps."""
    degree = links.sum(axis=1)
    benefit = links - np.outer(degree, degree) / max(degree.sum(), 1e-300)
    group = np.arange(len(links))
    while True:
        members = np.eye(len(links))[group]
        pull = benefit @ members
        between = members.T @ pull
        merges = {pair: between[pair] for pair in combinations(np.unique(group), 2)}
        moves = pull - (pull[range(len(group)), group] - np.diag(benefit))[:, None]
        moves[range(len(group)), group] = 0
        if max(merges.values(), default=0) > 1e-12:
            kept, merged = max(merges, key=merges.__getitem__)
            group[group == merged] = kept
        elif moves.max() > 1e-12:
            state, target = np.unravel_index(moves.argmax(), moves.shape)
            group[state] = target
        else:
            return group


def _routes(main: np.ndarray, route: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    onward = [stage for stage in np.flatnonzero(main[route[-1]]) if stage not in route]
    if not onward:
        yield route
    for stage in onward:
        yield from _routes(main, (*route, int(stage)))


def _names(n_stages: int, names: Sequence[str] | Mapping[str, str] | None) -> list[str]:
    letters = [letter(position) for position in range(n_stages)]
    if isinstance(names, Mapping):
        for key in names:
            if key not in letters:
                raise ConfigError(f"There is no stage {key!r}. {suggest(key, letters)}")
        names = [names.get(own, own) for own in letters]
    if names is not None and not len(names) == len(set(names)) == n_stages:
        raise ConfigError(f"There are {n_stages} stages, so give {n_stages} different names.")
    return letters if names is None else list(names)
