"""Responses → an R script that refits them and writes what `crosscheck` reads."""

import re
from typing import Any

from glmrasch.data.table import as_responses, require_right_wrong
from glmrasch.errors import RaschError, listed, quoted
from glmrasch.readers.labels import guarded
from glmrasch.writers.winsteps import response_strings

# Each takes the matrix `x` and leaves `estimate` and `se`, one for each of its columns.
FITS = {
    "glm": """\
# Joint maximum likelihood, as a logistic regression on groups with the same items and score.
x <- without_extremes(x)
group <- paste(apply(is.na(x), 1, function(row) paste(which(row), collapse = " ")),
               "score", rowSums(x, na.rm = TRUE))
correct <- rowsum(x, group, na.rm = TRUE)
n <- rowsum(1 * !is.na(x), group)
cells <- data.frame(group = c(row(n)), item = factor(c(col(n))), correct = c(correct), n = c(n))
cells <- cells[cells$n > 0, ]
sum_zero <- contr.sum(ncol(x))
design <- cbind(-sum_zero[cells$item, , drop = FALSE], diag(nrow(n))[cells$group, , drop = FALSE])
fit <- glm(cbind(correct, n - correct) ~ 0 + design, binomial, cells, epsilon = 1e-12)
free <- seq_len(ncol(x) - 1)
estimate <- sum_zero %*% coef(fit)[free]
se <- sqrt(diag(sum_zero %*% vcov(fit)[free, free] %*% t(sum_zero)))""",
    "eRm": """\
x <- without_extremes(x)
fit <- eRm::RM(x)
estimate <- -fit$betapar
se <- fit$se.beta""",
    "psychotools": """\
x <- without_extremes(x)
estimate <- psychotools::itempar(psychotools::raschmodel(x, reltol = 1e-14, maxit = 1000))
se <- sqrt(diag(vcov(estimate)))""",
    "TAM": """\
x <- without_extremes(x, persons = FALSE)
control <- list(nodes = seq(-10, 10, length.out = 161), conv = 1e-7, maxiter = 5000)
fit <- TAM::tam.mml(x, control = control, verbose = FALSE)
estimate <- fit$xsi$xsi
se <- fit$xsi$se.xsi""",
}

_SCRIPT = """\
# Refits the responses below with {package}, and writes the item difficulties.
#   Rscript THIS_FILE [OUTPUT]        OUTPUT is r_estimates.csv unless given
#   glmrasch crosscheck DATA OUTPUT

items <- c(
  {items}
)
responses <- c(
  {responses}
)
x <- match(unlist(strsplit(responses, "")), c("0", "1")) - 1
x <- matrix(x, ncol = length(items), byrow = TRUE)
colnames(x) <- names(items) <- paste0("i", seq_along(items))

# All right or all wrong has no finite estimate, and removing one can make another.
without_extremes <- function(x, persons = TRUE) {{
  repeat {{
    right <- rowMeans(x, na.rm = TRUE)
    rows <- !is.nan(right) & !(persons & right %in% c(0, 1))
    columns <- !colMeans(x[rows, , drop = FALSE], na.rm = TRUE) %in% c(0, 1, NaN)
    if (all(rows, columns)) return(x)
    x <- x[rows, columns, drop = FALSE]
  }}
}}

{fit}

# write.csv would respell the labels outside a UTF-8 locale.
labels <- gsub('"', '""', items[colnames(x)], fixed = TRUE)
lines <- c("item,difficulty,se", sprintf('"%s",%.10f,%.10f', labels, c(estimate), se))
output <- c(commandArgs(trailingOnly = TRUE), "r_estimates.csv")[1]
writeLines(enc2utf8(lines), output, useBytes = TRUE)
"""


def r_script(data: Any, package: str = "glm") -> str:
    """The text of an R script that holds the data, refits them and writes the difficulties.

    `package` is "glm" (JMLE, in base R), "eRm" or "psychotools" (CMLE), or "TAM" (MMLE).
    `Rscript script.R out.csv` runs it, and `crosscheck(data, "out.csv")` reads the result.

    >>> "eRm::RM(x)" in r_script(gr.datasets.load("lsat6"), "eRm")
    True
    """
    if package not in FITS:
        raise RaschError(f"There is no R script for {quoted(package)}. There are {listed(FITS)}.")
    data = as_responses(data, "An R script")
    require_right_wrong(data, "An R script")
    return _SCRIPT.format(
        package=package,
        items=",\n  ".join(_r_string(guarded(str(label))) for label in data.items),
        responses=",\n  ".join(f'"{row}"' for row in response_strings(data)),
        fit=FITS[package],
    )


def _r_string(text: str) -> str:
    """A literal in plain ASCII, so that no label can close its quotes or depend on the locale."""
    escaped = re.sub(r'[^ -~]|["\\]', lambda found: f"\\U{{{ord(found[0]):x}}}", text)
    return f'"{escaped}"'
