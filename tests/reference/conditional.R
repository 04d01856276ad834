# Writes conditional.json: JMLE, CMLE, PMLE, the LLTM and Bradley-Terry fits.
source("tests/reference/common.R")
out <- list()

complete <- c("raschdat1", "lsat6", "verbal_aggression", "del_pino_10x5", "del_pino_100x30")
for (name in c(complete, paste0(complete, "_holes"), paste0("linacre_table", 1:3))) {
  long <- as_long(drop_extremes(load_matrix(name)))
  fit <- gnm::gnm(y ~ item, eliminate = person, family = binomial, data = long,
                  tolerance = 1e-12, iterMax = 100, verbose = FALSE)
  # A further pass from the solution, so that the covariance is taken there.
  fit <- update(fit, start = coef(fit))
  out$jmle[[name]] <- c(centred(-coef(fit), unclass(vcov(fit))), llf = -deviance(fit) / 2)
}

for (name in item_sets) {
  x <- load_matrix(name)
  long <- as_long(drop_extremes(x))
  library(survival)
  fit <- clogit(y ~ item + strata(person), long, control = coxph.control(eps = 1e-13, toler.chol = 1e-15))
  out$cmle[[name]] <- c(centred(-coef(fit), vcov(fit)), llf = fit$loglik[2])
  fit <- psychotools::raschmodel(x, reltol = 1e-15, maxit = 1000)
  out$psychotools[[name]] <- centred(coef(fit), vcov(fit))

  # One row for each pair that a person answered differently, clustered by person.
  pairs <- merge(long[long$y == 1, ], long[long$y == 0, ], by = "person")
  design <- model.matrix(~item.y, pairs)[, -1] - model.matrix(~item.x, pairs)[, -1]
  fit <- glm(rep(1, nrow(pairs)) ~ 0 + design, family = binomial, epsilon = 1e-14)
  fit <- update(fit, start = coef(fit))
  clustered <- sandwich::vcovCL(fit, cluster = pairs$person, type = "HC0", cadjust = FALSE)
  out$pmle[[name]] <- centred(coef(fit), clustered)
}

items <- read.csv("data/covariates/verbal_aggression_items.csv")
fit <- eRm::LLTM(load_matrix("verbal_aggression"), model.matrix(~ btype + situ + mode, items)[, -1])
out$lltm <- list(coefficients = -unname(fit$etapar), se = unname(fit$se.eta), llf = fit$loglik)

# The 1987 American League East, from BradleyTerry2.
data(baseball, package = "BradleyTerry2")
out$baseball$games <- baseball
side <- function(team, at_home) data.frame(team = team, at_home = at_home)
fit <- BradleyTerry2::BTm(
  cbind(baseball$home.wins, baseball$away.wins), side(baseball$home.team, 1),
  side(baseball$away.team, 0), formula = ~ team + at_home, id = "team", epsilon = 1e-14
)
out$baseball$estimate <- unname(coef(fit))
out$baseball$se <- unname(sqrt(diag(vcov(fit))))

save_json(out, "conditional.json", c("gnm", "survival", "psychotools", "sandwich", "eRm", "BradleyTerry2"))
