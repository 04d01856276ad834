# Time one R contestant: contestants.R NAME DATA.csv. Exits 3 if its package is absent.
arguments <- commandArgs(TRUE)
contestants <- list(
  "sirt::rasch.jml" = function(x) sirt::rasch.jml(x, progress = FALSE)$item$itemdiff,
  "TAM::tam.jml" = function(x) TAM::tam.jml(x, bias = FALSE, verbose = FALSE)$xsi,
  "TAM::tam.mml" = function(x) TAM::tam.mml(x, verbose = FALSE)$xsi$xsi,
  "psychotools::raschmodel" = function(x) c(0, coef(psychotools::raschmodel(x))),
  "psychotools::pcmodel" = function(x) coef(psychotools::threshpar(psychotools::pcmodel(x), vcov = FALSE)),
  "lme4::glmer" = function(x) {
    lme4::fixef(lme4::glmer(response ~ 0 + item + (1 | person), x, binomial))
  }
)
for (package in c(sub("::.*", "", arguments[1]), "jsonlite")) {
  if (!suppressMessages(requireNamespace(package, quietly = TRUE))) quit(status = 3)
}
x <- read.csv(arguments[2])
if (!"response" %in% names(x)) x <- as.matrix(x)

# The same rule as `median_time` in contestants.py.
times <- c()
while (length(times) < 2 || (sum(times[-1]) < 1 && length(times) < 200)) {
  start <- Sys.time()
  invisible(capture.output(estimates <- contestants[[arguments[1]]](x)))
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  if (times[1] > 10) times <- rep(times, 2)
}
status <- if (file.exists("/proc/self/status")) readLines("/proc/self/status") else "VmHWM NA"
peak <- as.numeric(gsub("\\D", "", grep("VmHWM", status, value = TRUE))) / 1024
result <- list(seconds = median(times[-1]), peak = peak, estimates = unname(estimates))
cat(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA, na = "null"), "\n")
