# Writes ordered_conditional.json: CMLE, JMLE and PMLE of the partial credit and rating scale models.
# Each fit's `remaining` is the largest move of a further Newton step.
source("tests/reference/ordered_common.R")

# The rows of `maps$sums` for these scores on these items. A score of 0 has a row of zeros.
sums_at <- function(maps, item, score) {
  rbind(0, maps$sums)[1 + (score > 0) * (cumsum(c(0, maps$top))[item] + score), , drop = FALSE]
}

booklets <- function(x) apply(1 * is.na(x), 1, paste, collapse = "")

conditional_gradient <- function(x, maps) {
  observed <- colSums(indicators(x, maps))
  persons <- split(seq_len(nrow(x)), booklets(x))
  function(free) {
    sums <- split(c(maps$sums %*% free), maps$item)
    expected <- 0 * observed
    for (rows in persons) {
      seen <- which(!is.na(x[rows[1], ]))
      esf <- psychotools::elementary_symmetric_functions(sums[seen], order = 1)
      at <- rowSums(x[rows, seen, drop = FALSE]) + 1
      own <- maps$item %in% seen
      expected[own] <- expected[own] + colSums(esf[[2]][at, , drop = FALSE] / esf[[1]][at])
    }
    c((expected - observed) %*% maps$sums)
  }
}

# BFGS stops when the likelihood is flat to rounding, so Newton's method finishes psychotools' fit.
cmle <- function(x, maps, model) {
  fitter <- if (model == "rating_scale") psychotools::rsmodel else psychotools::pcmodel
  fit <- fitter(x, reltol = 1e-15, maxit = 1000)
  # From its coefficients, since `threshpar` misplaces the right/wrong items of a mixed test.
  to_sums <- if (model == "partial_credit") diag(length(maps$item))[, -1] else {
    cbind(maps$step * diag(ncol(x))[maps$item, -1], diag(maps$top[1])[maps$step, -1])
  }
  to_free <- apply(to_sums, 2, function(sums) from_sums(maps, sums)$free)
  start <- c(to_free %*% coef(fit))
  gradient <- conditional_gradient(x, maps)
  free <- start + solve(information(gradient, start), gradient(start))
  cov <- solve(information(gradient, free))
  stopifnot(max(abs(gradient(free))) < 1e-9)
  values <- item_values(maps, free, cov)

  own <- item_values(maps, start, to_free %*% vcov(fit) %*% t(to_free))
  gaps <- sapply(c("thresholds", "threshold_se"), simplify = FALSE, function(name) {
    max(abs(values[[name]] - own[[name]]))
  })
  c(values, list(llf = fit$loglik, remaining = max(abs(cov %*% gradient(free))), psychotools_gap = gaps))
}

# A multinomial logit as a Poisson GLM, with a parameter eliminated for each stratum.
multinomial <- function(count, design, stratum) {
  stratum <- factor(stratum)
  fit <- gnm::gnm(count ~ 0 + design, eliminate = stratum, family = poisson,
                  tolerance = 1e-12, iterMax = 100, verbose = FALSE)
  # A further pass from the solution, so that the covariance is taken there.
  fit <- update(fit, start = coef(fit))
  cov <- unname(unclass(vcov(fit))[, ])
  odds <- exp(c(design %*% coef(fit)))
  p <- odds / ave(odds, stratum, FUN = sum)
  gradient <- crossprod(design, count - p * ave(count, stratum, FUN = sum))
  list(estimate = c(unname(coef(fit))), cov = cov, llf = sum(count * log(p)),
       remaining = max(abs(cov %*% gradient)))
}

# Persons with the same items and score have the same estimate, so they can share a parameter. The
# first five keep their own, which gives them a person's standard error and not a group's.
jmle <- function(x, maps) {
  score <- rowSums(x, na.rm = TRUE)
  kept <- which(score > 0 & score < (!is.na(x)) %*% maps$top)
  key <- replace(paste(booklets(x), score)[kept], 1:5, 1:5)
  x <- x[kept, ]
  group <- match(key, unique(key))
  cells <- do.call(rbind, lapply(seq_len(ncol(x)), function(i) {
    counts <- table(group, factor(x[, i], 0:maps$top[i]))
    cells <- data.frame(group = c(row(counts)), item = i, score = c(col(counts)) - 1, n = c(counts))
    cells[rowSums(counts)[cells$group] > 0, ]
  }))
  abilities <- diag(max(group))[cells$group, ] * cells$score
  design <- cbind(-sums_at(maps, cells$item, cells$score), abilities)
  fit <- multinomial(cells$n, design, paste(cells$group, cells$item))
  free <- seq_len(ncol(maps$sums))
  five <- length(free) + 1:5
  persons <- list(row = kept[1:5] - 1, ability = fit$estimate[five], se = sqrt(diag(fit$cov)[five]))
  c(item_values(maps, fit$estimate[free], fit$cov[free, free]), fit[c("llf", "remaining")],
    list(n_persons = length(kept), persons = persons))
}

# Person by person, with nothing from gnm but the estimate, and no small-sample factor.
pairwise_sandwich <- function(x, maps, free) {
  scores <- matrix(0, nrow(x), length(free))
  bread <- 0
  for (pair in combn(ncol(x), 2, simplify = FALSE)) {
    i <- pair[1]
    j <- pair[2]
    totals <- x[, i] + x[, j]
    for (total in unique(na.omit(totals))) {
      rows <- which(totals == total)
      first <- max(0, total - maps$top[j]):min(total, maps$top[i])
      design <- -sums_at(maps, i, first) - sums_at(maps, j, total - first)
      p <- proportions(exp(c(design %*% free)))
      deviation <- sweep(design, 2, c(p %*% design))
      scores[rows, ] <- scores[rows, ] + deviation[match(x[rows, i], first), ]
      bread <- bread + length(rows) * crossprod(deviation, p * deviation)
    }
  }
  crossprod(scores %*% solve(bread))
}

# Zwinderman (1995): every pair of items that a person answered, given the pair's total.
pmle <- function(x, maps) {
  cells <- do.call(rbind, combn(ncol(x), 2, simplify = FALSE, function(pair) {
    counts <- do.call(table, lapply(pair, function(i) factor(x[, i], 0:maps$top[i])))
    data.frame(i = pair[1], j = pair[2], a = c(row(counts)) - 1, b = c(col(counts)) - 1, n = c(counts))
  }))
  cells$stratum <- with(cells, paste(i, j, a + b))
  cells <- cells[ave(cells$n, cells$stratum, FUN = function(n) length(n) > 1 && sum(n) > 0) == 1, ]
  design <- -sums_at(maps, cells$i, cells$a) - sums_at(maps, cells$j, cells$b)
  fit <- multinomial(cells$n, design, cells$stratum)
  c(item_values(maps, fit$estimate, pairwise_sandwich(x, maps, fit$estimate)),
    fit[c("llf", "remaining")])
}

out <- list()
for (name in names(ordered_cases)) {
  x <- ordered_cases[[name]]
  for (model in models_for(x)) {
    maps <- item_maps(top_scores(x), model)
    out$cmle[[name]][[model]] <- cmle(x, maps, model)
    out$jmle[[name]][[model]] <- jmle(x, maps)
    out$pmle[[name]][[model]] <- pmle(x, maps)
  }
}

save_json(out, "ordered_conditional.json", c("psychotools", "gnm"), digits = 17)
