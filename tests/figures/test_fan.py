import numpy as np
import pytest

import decliners
from cohortpath.errors import CohortpathError
from cohortpath.figures.style import render

PERSON = "person-0003"


@pytest.mark.parametrize("name", decliners.PRESETS)
def test_the_fan_is_the_forecast_from_the_history_alone(name):
    fitted, data = decliners.run(name).fitted, decliners.cohort()
    figure = fitted.plot(data, PERSON, features=["memory"], years=2, at=1)
    (axes,) = figure.axes
    lines = {line.get_label(): line.get_xydata() for line in axes.lines}
    expected = fitted.forecast(data.select([PERSON]).until(1), [2]).sel(feature="memory")
    np.testing.assert_allclose(lines["Median"][-1], [3, expected["estimate"].item()])
    band = axes.collections[-1].get_paths()[0].vertices
    ends = np.unique(band[band[:, 0] == 3, 1])
    np.testing.assert_allclose(ends, [expected["lower"].item(), expected["upper"].item()])
    assert lines["History"][:, 0].tolist() == [0, 1]
    assert PERSON.encode() not in render(figure, "svg")


def test_by_default_every_feature_is_drawn_from_the_last_visit():
    figure = decliners.run("mtm").fitted.plot(decliners.cohort(), PERSON)
    assert [axes.get_title("left") for axes in figure.axes] == ["volume", "memory", "score"]
    assert figure.axes[0].lines[0].get_xdata()[-1] == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subject": "person-3"}, "no subject 'person-3'"),
        ({"features": ["memroy"]}, "Did you mean 'memory'"),
        ({"years": 0}, "'years' must be a positive number"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(CohortpathError, match=message):
        decliners.run("mtm").fitted.plot(decliners.cohort(), **{"subject": PERSON} | options)
