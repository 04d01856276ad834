# Writes ordered_marginal.json: MMLE of the partial credit and rating scale models by TAM, also with
# a latent regression and with raters. The standard errors come from the likelihood written out
# here. Each fit's `remaining` is the largest move of a Newton step on it from TAM's estimates.
source("tests/reference/ordered_common.R")
# The essays' abilities have an SD of 2.5, and nodes that end at 10 would cut off their tails.
nodes <- seq(-20, 20, length = 321)
tight <- list(nodes = nodes, conv = 1e-9, convD = 1e-11, convM = 1e-10, maxiter = 5000,
              progress = FALSE)
tam_models <- c(partial_credit = "PCM", rating_scale = "RSM")

# The log-likelihood and its gradient in the items' free parameters, the regression and the SD.
marginal <- function(x, maps, covariates) {
  chosen <- indicators(x, maps)
  seen <- 1 * !is.na(x)
  free <- seq_len(ncol(maps$sums))
  function(at) {
    sd <- at[length(at)]
    logits <- outer(maps$step, nodes) - c(maps$sums %*% at[free])
    totals <- 1 + rowsum(exp(logits), maps$item)
    z <- outer(-c(covariates %*% at[-c(free, length(at))]), nodes, "+") / sd
    joint <- exp(chosen %*% logits - seen %*% log(totals)) * dnorm(z) / sd * diff(nodes[1:2])
    posterior <- joint / rowSums(joint)
    expected <- rowSums(exp(logits) * (crossprod(seen, posterior) / totals)[maps$item, ])
    list(llf = sum(log(rowSums(joint))),
         gradient = c((expected - colSums(chosen)) %*% maps$sums,
                      rowSums(posterior * z) %*% covariates / sd, sum(posterior * (z^2 - 1)) / sd))
  }
}

# TAM's fit on our origin. It was given the `covariates` centred, which speeds its iteration.
translated <- function(tam, x, maps, covariates = matrix(0, nrow(x), 0)) {
  stopifnot(tam$iter < tight$maxiter)
  items <- from_sums(maps, -tam$AXsi[cbind(maps$item, maps$step + 1)])
  slopes <- tam$beta[-1]
  intercept <- tam$beta[1] - items$shift - sum(colMeans(covariates) * slopes)
  at <- c(items$free, intercept, slopes, sqrt(c(tam$variance)))
  likelihood <- marginal(x, maps, cbind(1, covariates))
  stopifnot(abs(likelihood(at)$llf + tam$deviance / 2) < 1e-6)
  cov <- solve(information(function(p) likelihood(p)$gradient, at))
  free <- seq_along(items$free)
  last <- length(at)
  se <- sqrt(diag(cov))
  population <- list(at[-c(free, last)], se[-c(free, last)], at[last], se[last])
  centre <- if (length(slopes)) c("coefficients", "coefficient_se") else c("mean", "mean_se")
  names(population) <- c(centre, "sd", "sd_se")
  remaining <- max(abs(cov %*% likelihood(at)$gradient))
  c(items, list(cov = cov[free, free],
                values = c(population, llf = -tam$deviance / 2, remaining = remaining)))
}

mmle <- function(x, model, covariates = matrix(0, nrow(x), 0)) {
  maps <- item_maps(top_scores(x), model)
  centred <- if (ncol(covariates)) scale(covariates, scale = FALSE)
  colnames(x) <- paste0("I", seq_len(ncol(x)))
  tam <- TAM::tam.mml(x, Y = centred, irtmodel = tam_models[[model]], control = tight, verbose = FALSE)
  fit <- translated(tam, x, maps, covariates)
  wle <- TAM::tam.wle(tam, progress = FALSE, convM = 1e-10, Msteps = 200)[1:5, ]
  persons <- list(eap = tam$person$EAP[1:5] - fit$shift, eap_se = tam$person$SD.EAP[1:5],
                  wle = wle$theta - fit$shift, wle_se = wle$error)
  list(values = c(item_values(maps, fit$free, fit$cov), fit$values, list(persons = persons)),
       thurstonian = c(t(TAM::tam.threshold(tam))) - fit$shift)
}

many_facet <- function(model) {
  ratings <- reshape(essays, direction = "wide", idvar = c("person", "rater"), timevar = "item")
  items <- unique(essays$item)
  raters <- sort(unique(essays$rater))
  formula <- if (model == "rating_scale") ~ item + rater + step else ~ item + rater + item:step
  tam <- TAM::tam.mml.mfr(setNames(ratings[-(1:2)], items), facets = ratings["rater"],
                          formulaA = formula, pid = ratings$person, control = tight, verbose = FALSE)

  # TAM makes a column of each item and rater.
  x <- essay_matrix(essays, factor(paste0(essays$item, "-rater", essays$rater), colnames(tam$resp)))
  item <- match(sub("-rater.*", "", colnames(x)), items)
  rater <- match(sub(".*-rater", "", colnames(x)), raters)
  own <- item_maps(top_scores(ratings[-(1:2)]), model)
  rows <- unlist(split(seq_along(own$item), own$item)[item])
  maps <- list(item = rep(seq_along(item), own$top[item]), step = own$step[rows])
  severity <- unname(contr.sum(length(raters)))
  maps$sums <- cbind(own$sums[rows, ], maps$step * severity[rater[maps$item], ])

  fit <- translated(tam, x, maps)
  of_items <- seq_len(ncol(own$sums))
  values <- item_values(own, fit$free[of_items], fit$cov[of_items, of_items])
  c(values, list(items = items, raters = raters,
                 steps = values$thresholds - values$difficulty[own$item],
                 severity = c(severity %*% fit$free[-of_items]),
                 severity_se = errors(severity, fit$cov[-of_items, -of_items])), fit$values)
}

# Where a category or a higher one has probability 1/2. TAM's bisection stops at 1e-4.
exact_thurstonian <- function(thresholds, top) {
  c(sapply(split(thresholds, rep(seq_along(top), top)), function(own) sapply(seq_along(own), function(k) {
    excess <- function(theta) sum(proportions(exp(cumsum(c(0, theta - own))))[-seq_len(k)]) - 0.5
    uniroot(excess, c(-10, 10), tol = 1e-14)$root
  })))
}

out <- list()
for (name in names(ordered_cases)) {
  for (model in models_for(ordered_cases[[name]])) {
    fit <- mmle(ordered_cases[[name]], model)
    if (name == "complete" && model == "partial_credit") {
      fit$values$thurstonian <- fit$thurstonian
      top <- top_scores(ordered_cases$complete)
      fit$values$thurstonian_exact <- exact_thurstonian(fit$values$thresholds, top)
    }
    out$mmle[[name]][[model]] <- fit$values
  }
}

persons <- read.csv("data/covariates/verbal_aggression_persons.csv")
covariates <- cbind(persons$gender == "M", persons$anger)
for (model in names(tam_models)) {
  terms <- list(terms = c("Intercept", "gender[T.M]", "anger"))
  out$regression[[model]] <- c(mmle(ordered_cases$complete, model, covariates)$values, terms)
  out$facets[[model]] <- many_facet(model)
}

save_json(out, "ordered_marginal.json", "TAM", digits = 17)
