"""The letters and numerals that clusters, stages and states are named with."""

from string import ascii_uppercase

_NUMERALS = (
    (100, "C"),
    (90, "XC"),
    (50, "L"),
    (40, "XL"),
    (10, "X"),
    (9, "IX"),
    (5, "V"),
    (4, "IV"),
    (1, "I"),
)


def letter(position: int) -> str:
    """A, B, ... Z, AA, AB and so on."""
    return (letter(position // 26 - 1) if position >= 26 else "") + ascii_uppercase[position % 26]


def roman(number: int) -> str:
    if not number:
        return ""
    value, numeral = next(pair for pair in _NUMERALS if pair[0] <= number)
    return numeral + roman(number - value)
