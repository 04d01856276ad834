# Fits responses.csv in each folder given, with every installed package at its defaults, and
# exports the estimates as a user would. Called by crosscheck_peers.py.

peers <- list(
  eRm = function(x, save) {
    fit <- eRm::RM(x)
    save("erm_coef", coef(fit))
    save("erm_eta", fit$etapar)
    save("erm_persons", eRm::person.parameter(fit)$theta.table)
  },
  psychotools = function(x, save) {
    fit <- psychotools::raschmodel(x)
    save("psychotools_coef", coef(fit))
    save("psychotools_itempar", c(psychotools::itempar(fit)))
  },
  lme4 = function(x, save) {
    if (ncol(x) > 10) return()  # minutes a fit
    long <- data.frame(person = c(row(x)), item = rep(names(x), each = nrow(x)), y = unlist(x))
    save("lme4", coef(summary(lme4::glmer(y ~ 0 + item + (1 | person), long, binomial))))
  },
  TAM = function(x, save) {
    marginal <- TAM::tam.mml(x)
    save("tam_mml", marginal$xsi)
    save("tam_wle", TAM::tam.wle(marginal))
    save("tam_eap", marginal$person)
    save("tam_jml", TAM::tam.jml(x)$item1)
    save("tam_2pl", TAM::tam.mml.2pl(x)$item)
  },
  sirt = function(x, save) {
    save("sirt_pairwise", sirt::rasch.pairwise(x)$item)
    fit <- sirt::rasch.jml(x)
    save("sirt_jml", fit$item)
    save("sirt_persons", fit$person)
  },
  mirt = function(x, save) {
    fit <- mirt::mirt(x, 1, "Rasch")
    save("mirt", mirt::coef(fit, simplify = TRUE)$items)
    save("mirt_persons", mirt::fscores(fit))
  }
)

for (folder in commandArgs(trailingOnly = TRUE)) {
  x <- read.csv(file.path(folder, "responses.csv"))
  save <- function(name, value) write.csv(value, file.path(folder, paste0(name, ".csv")))
  for (package in names(peers)) {
    done <- file.path(folder, paste0(package, ".done"))
    if (file.exists(done) || !requireNamespace(package, quietly = TRUE)) next
    # sirt's JML never stops on an item that everyone passed.
    setTimeLimit(elapsed = 60)
    outcome <- try(capture.output(suppressMessages(peers[[package]](x, save))), silent = TRUE)
    setTimeLimit()
    writeLines(if (inherits(outcome, "try-error")) outcome else "", done)
  }
}
