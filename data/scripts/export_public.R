# Writes raschdat1, lsat6 and both forms of verbal_aggression from their public sources.
# Run from the data folder. Needs eRm and lme4.
save <- function(frame, path) write.csv(frame, path, row.names = FALSE, quote = FALSE)

data(raschdat1, package = "eRm")
save(cbind(person = seq_len(nrow(raschdat1)), raschdat1), "raschdat1.csv")

# Bock and Lieberman's (1970) counts of the 32 patterns, from 00000 to 11111.
counts <- c(3, 6, 2, 11, 1, 1, 3, 4, 1, 8, 0, 16, 0, 3, 2, 15,
            10, 29, 14, 81, 3, 28, 15, 80, 16, 56, 21, 173, 11, 61, 28, 298)
patterns <- setNames(expand.grid(rep(list(0:1), 5))[, 5:1], paste0("I", 1:5))
save(cbind(person = 1:1000, patterns[rep(1:32, counts), ]), "lsat6.csv")

data(VerbAgg, package = "lme4")
wide <- with(VerbAgg, tapply(as.integer(r2 == "Y"), list(id, item), sum))
save(cbind(person = rownames(wide), as.data.frame(wide)), "verbal_aggression.csv")
wide <- with(VerbAgg, tapply(match(resp, c("no", "perhaps", "yes")) - 1, list(id, item), sum))
save(cbind(person = rownames(wide), as.data.frame(wide)), "verbal_aggression_ratings.csv")
persons <- unique(with(VerbAgg, data.frame(person = id, gender = Gender, anger = Anger)))
save(persons, "covariates/verbal_aggression_persons.csv")
save(unique(VerbAgg[c("item", "btype", "situ", "mode")]), "covariates/verbal_aggression_items.csv")
