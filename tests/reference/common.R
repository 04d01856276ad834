# Shared by the scripts beside it. Run them from the repository's root.
load_matrix <- function(name) {
  base <- sub("_holes$", "", name)
  x <- as.matrix(read.csv(file.path("data", paste0(base, ".csv")), row.names = 1))
  # The same rule as `with_holes` in tests/support.py.
  if (base != name) x[(7 * row(x)^2 + 13 * col(x)^2 + 3 * row(x) * col(x)) %% 97 < 10] <- NA
  x
}

drop_extremes <- function(x) {
  mixed <- function(share) !is.nan(share) & share > 0 & share < 1
  repeat {
    y <- x[mixed(rowMeans(x, na.rm = TRUE)), , drop = FALSE]
    y <- y[, mixed(colMeans(y, na.rm = TRUE)), drop = FALSE]
    if (identical(dim(y), dim(x))) return(x)
    x <- y
  }
}

as_long <- function(x) {
  na.omit(data.frame(
    y = c(x), person = factor(c(row(x))), item = factor(colnames(x)[col(x)], colnames(x))
  ))
}

# From difficulties with the first fixed at zero to difficulties that sum to zero.
centred <- function(estimate, cov) {
  k <- length(estimate) + 1
  map <- (diag(k) - 1 / k)[, -1, drop = FALSE]
  list(difficulty = c(map %*% estimate), cov = unname(map %*% cov %*% t(map)))
}

save_json <- function(values, name, packages, digits = 11) {
  values$versions <- sapply(packages, function(p) format(packageVersion(p)), simplify = FALSE)
  path <- file.path("tests", "reference", name)
  jsonlite::write_json(values, path, digits = I(digits), auto_unbox = TRUE)
}

item_sets <- c("raschdat1", "lsat6", "verbal_aggression", "verbal_aggression_holes")
