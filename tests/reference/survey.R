# Writes survey.json: TAM's MMLE with sampling weights, and with a variance for each gender.
source("tests/reference/common.R")
persons <- read.csv("data/covariates/verbal_aggression_persons.csv")
tight <- list(nodes = seq(-14, 14, length = 225), conv = 1e-9, convD = 1e-11, convM = 1e-10,
              maxiter = 5000, progress = FALSE)
# On our origin: the mean of an item's thresholds is its difficulty, and those sum to zero.
translated <- function(tam, x) {
  stopifnot(tam$iter < tight$maxiter)
  item <- rep(seq_len(ncol(x)), apply(x, 2, max, na.rm = TRUE))
  shift <- mean(tapply(tam$xsi$xsi, item, mean))
  list(thresholds = tam$xsi$xsi - shift, means = c(tam$beta) - shift,
       sds = sqrt(unique(c(tam$variance))), llf = -tam$deviance / 2)
}
cases <- c("verbal_aggression_holes", "verbal_aggression_ratings")
out <- sapply(cases, simplify = FALSE, function(name) {
  x <- load_matrix(name)
  fit <- function(...) translated(TAM::tam.mml(x, control = tight, verbose = FALSE, ...), x)
  list(weighted = fit(pweights = persons$anger^2),
       grouped = fit(group = as.integer(factor(persons$gender))))
})
save_json(out, "survey.json", "TAM")
