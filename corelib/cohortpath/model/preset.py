"""The contract for presets."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import attrs

from cohortpath.catalogue import build
from cohortpath.model.model import Model
from cohortpath.model.options import ModelOptions


@attrs.frozen(kw_only=True)
class Preset(ModelOptions, ABC):
    """Picks parts and defaults. Subclass it as a frozen attrs class; fields are options.

    Attributes:
        n_clusters: The number of subtypes.
        n_starts: How many starts the engine tries.
        max_iter: The most iterations in a start.
        tol: A start has converged when its objective has less than this to gain for each visit.
    """

    kind: ClassVar[str] = "preset"

    # None leaves the choice to the preset.
    transforms: tuple[Any, ...] | None = None  # type: ignore[assignment]
    returners: bool | None = None  # type: ignore[assignment]
    n_clusters: int | None = None
    n_starts: int | None = None
    max_iter: int | None = None
    tol: float | None = None

    @abstractmethod
    def model(self) -> Model:
        """The model, usually from `compose`."""

    def compose(self, engine: dict[str, Any], **defaults: Any) -> Model:
        """A model from `defaults`, overridden by the shared options that the user set."""

        def chosen(*names: str) -> dict[str, Any]:
            unset = attrs.asdict(ModelOptions()) | {"transforms": None, "returners": None}
            values = {name: getattr(self, name) for name in names}
            return {name: value for name, value in values.items() if value != unset.get(name)}

        options = defaults | chosen("n_clusters", *attrs.fields_dict(ModelOptions))
        return Model(engine=engine | chosen("n_starts", "max_iter", "tol"), **options)


def preset(name: str | Preset, /, **options: Any) -> Model:
    """The model that a preset composes with these options."""
    return build(Preset, name, **options).model()  # type: ignore[type-abstract]
