# Writes reference.json. Run from the repository's root: Rscript tests/diagnostics/reference.R
library(eRm)

load_data <- function(name) as.matrix(read.csv(sprintf("data/%s.csv", name), row.names = 1))
numbers <- function(x) sprintf("[%s]", paste(sprintf("%.8g", x), collapse = ", "))
record <- function(...) {
  fields <- list(...)
  sprintf("{\n%s\n}", paste(sprintf('"%s": %s', names(fields), unlist(fields)), collapse = ",\n"))
}
andersen <- function(model, split) with(LRtest(model, splitcr = split), numbers(c(LR, df)))

fit_statistics <- function(x) {
  persons <- person.parameter(RM(x))
  items <- itemfit(persons)
  first <- lapply(personfit(persons), head, 20)
  record(
    infit = numbers(items$i.infitMSQ), outfit = numbers(items$i.outfitMSQ),
    infit_zstd = numbers(items$i.infitZ), outfit_zstd = numbers(items$i.outfitZ),
    person_infit = numbers(first$p.infitMSQ), person_outfit = numbers(first$p.outfitMSQ),
    person_infit_zstd = numbers(first$p.infitZ), person_outfit_zstd = numbers(first$p.outfitZ)
  )
}

raschdat1 <- load_data("raschdat1")
verbal <- load_data("verbal_aggression")
gender <- read.csv("data/covariates/verbal_aggression_persons.csv")$gender
# Three booklets, each without a third of the items.
booklets <- verbal
booklets[(row(verbal) + col(verbal)) %% 3 == 0] <- NA

wald <- Waldtest(RM(verbal), splitcr = gender)
score <- rowSums(verbal)
shared <- score %in% score[duplicated(score)]
matched <- sapply(seq_len(ncol(verbal)), function(j) {
  test <- mantelhaen.test(gender[shared], 1 - verbal[shared, j], score[shared], correct = FALSE)
  c(log(test$estimate), diff(log(test$conf.int)) / (2 * qnorm(0.975)), test$p.value)
})

writeLines(record(
  raschdat1 = fit_statistics(raschdat1),
  verbal_aggression = fit_statistics(verbal),
  booklets = fit_statistics(booklets),
  andersen_raschdat1 = andersen(RM(raschdat1), "median"),
  andersen_median = andersen(RM(verbal), "median"),
  andersen_gender = andersen(RM(verbal), gender),
  andersen_booklets = andersen(RM(booklets), gender),
  wald_z = numbers(wald$coef.table[, 1]),
  mh_difference = numbers(matched[1, ]), mh_se = numbers(matched[2, ]), mh_p = numbers(matched[3, ])
), "tests/diagnostics/reference.json")
