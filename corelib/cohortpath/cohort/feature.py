"""What is known of a feature, apart from its values."""

import math

import attrs


@attrs.frozen
class Feature:
    """A measured quantity.

    Attributes:
        name: The name in the cohort.
        modality: The group of features it is measured with.
        unit: The unit, where known.
        lower: The lowest valid value.
        upper: The highest valid value.
        direction: 1 if higher is worse, -1 if lower is worse, 0 if unknown.
        levels: For a categorical feature, the labels of the codes 0, 1, 2 and so on.
    """

    name: str
    modality: str = "measurements"
    unit: str = ""
    lower: float = -math.inf
    upper: float = math.inf
    direction: int = attrs.field(default=0, validator=attrs.validators.in_((-1, 0, 1)))
    levels: tuple[str, ...] = ()
