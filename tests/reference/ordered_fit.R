# Writes ordered_fit.json: eRm's mean squares and residuals under partial credit.
source("tests/reference/ordered_common.R")
library(eRm)

fit_statistics <- function(x) {
  persons <- person.parameter(PCM(x, se = FALSE))
  items <- itemfit(persons)
  first <- lapply(personfit(persons), head, 20)
  by_name <- function(fit, prefix) {
    columns <- c(infit = "infitMSQ", outfit = "outfitMSQ", infit_zstd = "infitZ", outfit_zstd = "outfitZ")
    lapply(columns, function(column) unname(fit[[paste0(prefix, column)]]))
  }
  list(items = by_name(items, "i."), persons = by_name(first, "p."),
       residuals = unname(residuals(persons)[1, ]))
}
short <- ordered_cases$complete[, 1:10]
booklets <- ifelse((row(short) + col(short)) %% 3 == 0, NA, short)
cases <- list(complete = short, mixed = ordered_cases$mixed[, 1:10], booklets = booklets)
save_json(lapply(cases, fit_statistics), "ordered_fit.json", "eRm")
