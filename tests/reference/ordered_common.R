# Shared by the scripts for ordered categories: the data cases and glmrasch's parameters.
source("tests/reference/common.R")

essays <- read.csv("data/essay_ratings.csv")

# Persons in the order of the file, by the sorted levels of `column`.
essay_matrix <- function(long, column) {
  tapply(long$response, list(factor(long$person, unique(long$person)), column), sum)
}

ordered_cases <- local({
  complete <- load_matrix("verbal_aggression_ratings")
  holes <- load_matrix("verbal_aggression_ratings_holes")
  mixed <- function(x) ifelse(col(x) %% 3 == 1, pmin(x, 1), x)
  first <- essays[!duplicated(essays[c("person", "item")]), ]
  cases <- list(complete = complete, holes = holes, mixed = mixed(complete),
                mixed_holes = mixed(holes), wide5 = essay_matrix(first, first$item))
  lapply(cases, unname)
})

top_scores <- function(x) apply(x, 2, max, na.rm = TRUE)

models_for <- function(x) {
  c("partial_credit", if (length(unique(top_scores(x))) == 1) "rating_scale")
}

# Linear maps from free parameters, for items with the highest scores `top`. The difficulties sum
# to zero, and so do each item's steps. `sums` gives the sum of an item's first k thresholds.
item_maps <- function(top, model, difficulty = contr.sum(length(top))) {
  item <- rep(seq_along(top), top)
  step <- sequence(top)
  steps <- if (model == "rating_scale") contr.sum(top[1])[step, , drop = FALSE] else {
    do.call(cbind, lapply(which(top > 1), function(i) {
      (outer(item, rep(i, top[i]), "==") & outer(step, seq_len(top[i]), "==")) %*% contr.sum(top[i])
    }))
  }
  thresholds <- unname(cbind(difficulty[item, ], steps))
  list(top = top, item = item, step = step, thresholds = thresholds,
       difficulty = unname(rowsum(thresholds, item) / top),
       sums = (outer(item, item, "==") & outer(step, step, ">=")) %*% thresholds)
}

# The free parameters behind another program's `sums`, and the shift from our values to its.
from_sums <- function(maps, sums) {
  fit <- lm.fit(cbind(maps$step, maps$sums), sums)
  stopifnot(max(abs(fit$residuals)) < 1e-9)
  list(shift = fit$coefficients[[1]], free = unname(fit$coefficients[-1]))
}

# Persons by (item, step): whether the answer was that category.
indicators <- function(x, maps) {
  chosen <- sweep(x[, maps$item], 2, maps$step, "==")
  1 * (chosen & !is.na(chosen))
}

# The information, by central differences of the log-likelihood's gradient.
information <- function(gradient, at) {
  optimHess(at, function(p) NA, function(p) -gradient(p), control = list(ndeps = 0 * at + 1e-5))
}

errors <- function(map, cov) sqrt(diag(map %*% cov %*% t(map)))

item_values <- function(maps, free, cov) {
  values <- list(
    thresholds = c(maps$thresholds %*% free), threshold_se = errors(maps$thresholds, cov),
    difficulty = c(maps$difficulty %*% free), difficulty_se = errors(maps$difficulty, cov)
  )
  if (length(maps$item) <= 15) values$threshold_cov <- maps$thresholds %*% cov %*% t(maps$thresholds)
  values
}
