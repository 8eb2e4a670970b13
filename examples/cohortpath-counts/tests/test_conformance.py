from cohortpath_counts.dispersion import Dispersion
from cohortpath_counts.poisson import Poisson
from cohortpath_counts.tally import Tally

from cohortpath.testing import conformance

test_poisson = conformance(Poisson)
test_tally = conformance(Tally)
test_dispersion = conformance(Dispersion)
