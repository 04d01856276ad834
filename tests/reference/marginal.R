# Writes marginal.json: MMLE by TAM, its standard errors by mirt, and TAM's person estimates.
source("tests/reference/common.R")
out <- list()
tight <- list(nodes = seq(-10, 10, length = 161), conv = 1e-9, convD = 1e-11, convM = 1e-10,
              maxiter = 5000, progress = FALSE)

for (name in item_sets) {
  x <- load_matrix(name)
  k <- ncol(x)
  tam <- TAM::tam.mml(x, control = tight, verbose = FALSE)
  fit <- mirt::mirt(x, 1, "Rasch", SE = TRUE, quadpts = 161, TOL = 1e-9, verbose = FALSE,
                    technical = list(theta_lim = c(-10, 10), NCYCLES = 5000))
  cov <- mirt::vcov(fit)
  centre <- diag(k) - 1 / k
  out$mmle[[name]] <- list(
    difficulty = tam$xsi$xsi - mean(tam$xsi$xsi), mean = -mean(tam$xsi$xsi),
    sd = sqrt(c(tam$variance)), llf = -tam$deviance / 2,
    se = sqrt(diag(centre %*% cov[1:k, 1:k] %*% centre)), mean_se = sqrt(mean(cov[1:k, 1:k])),
    variance_se = sqrt(cov[k + 1, k + 1])
  )
}

# The last fit is of the incomplete data.
wle <- TAM::tam.wle(tam, progress = FALSE, convM = 1e-10, Msteps = 200)
out$persons <- list(wle = wle$theta, wle_se = wle$error, eap = tam$person$EAP, eap_se = tam$person$SD.EAP)

save_json(out, "marginal.json", c("TAM", "mirt"))
