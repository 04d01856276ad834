# Writes tutorial.json: the fixed-effect models of De Boeck et al. (2011), Journal of Statistical
# Software 39(12), by adaptive quadrature in lme4; and two of them as conditional logits.
source("tests/reference/common.R")
library(survival)
data(VerbAgg, package = "lme4")
VerbAgg$dif <- with(VerbAgg, factor(0 + (Gender == "F" & mode == "do" & btype != "shout")))
table_of <- function(estimate, cov, llf) {
  list(names = names(estimate), estimate = unname(estimate), se = unname(sqrt(diag(cov))), llf = llf)
}
# The default optimisers stop short of 1e-4, or take an hour to get there.
by_gradient <- function(par, fn, lower, upper, control) {
  found <- optim(par, fn, method = "BFGS", control = list(fnscale = 1000, reltol = 1e-15, maxit = 500, ndeps = rep(1e-4, length(par))))
  list(par = found$par, fval = found$value, conv = found$convergence, feval = found$counts[[1]])
}
marginal <- function(formula) {
  message(formula)
  fit <- lme4::glmer(
    as.formula(formula), VerbAgg, binomial, nAGQ = 25,
    control = lme4::glmerControl(list("bobyqa", by_gradient), tolPwrss = 1e-10)
  )
  c(table_of(lme4::fixef(fit), as.matrix(vcov(fit)), c(logLik(fit))),
    list(sd = unname(lme4::getME(fit, "theta")), aic = AIC(fit), bic = BIC(fit),
         df_resid = df.residual(fit)))
}
conditional <- function(formula) {
  fit <- clogit(as.formula(paste(sub("r2", "I(r2 == 'Y')", formula), "+ strata(id)")), VerbAgg,
                control = coxph.control(eps = 1e-12, toler.chol = 1e-13))
  table_of(coef(fit), vcov(fit), fit$loglik[2])
}
out <- list(
  marginal = sapply(c("r2 ~ -1 + item + (1 | id)", "r2 ~ -1 + btype + mode + situ + (1 | id)",
                      "r2 ~ -1 + item + Anger + Gender + (1 | id)",
                      "r2 ~ -1 + item + dif + Gender + (1 | id)"), marginal, simplify = FALSE),
  conditional = sapply(c("r2 ~ btype + situ", "r2 ~ item + dif"), conditional, simplify = FALSE)
)
save_json(out, "tutorial.json", c("lme4", "survival"))
