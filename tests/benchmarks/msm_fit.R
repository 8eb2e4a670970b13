# Prints the seconds that msm takes on cav.csv with exact deaths, with no standard errors.
library(msm)
visits <- read.csv(commandArgs(trailingOnly = TRUE)[1])
allowed <- rbind(c(0, 1, 0, 1), c(1, 0, 1, 1), c(0, 1, 0, 1), c(0, 0, 0, 0))
fit <- function() {
  msm(state ~ years, subject = PTNUM, data = visits, qmatrix = allowed, gen.inits = TRUE,
      deathexact = 4, hessian = FALSE)
}
stopifnot(abs(fit()$minus2loglik - 3968.798) < 0.01)
cat(system.time(fit())[["elapsed"]], "\n")
