# Writes regression.json: the LLTM with a latent regression, by adaptive quadrature in lme4.
source("tests/reference/common.R")
data(VerbAgg, package = "lme4")
VerbAgg$mode <- relevel(VerbAgg$mode, "do")
fit <- lme4::glmer(
  r2 ~ btype + situ + mode + Gender + I((Anger - 20) / 5) + (1 | id), VerbAgg, binomial, nAGQ = 25,
  control = lme4::glmerControl("bobyqa", tolPwrss = 1e-12, optCtrl = list(rhoend = 1e-9))
)
out <- list(estimate = unname(lme4::fixef(fit)), se = unname(sqrt(diag(as.matrix(vcov(fit))))),
            sd = unname(lme4::getME(fit, "theta")), llf = c(logLik(fit)))
save_json(out, "regression.json", "lme4")
