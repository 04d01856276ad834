# Writes essay_ratings, one row a rating. Run from the data folder. Needs sirt.
data(data.ratings1, package = "sirt")
items <- paste0("k", 1:5)
each <- data.ratings1[rep(seq_len(nrow(data.ratings1)), each = length(items)), ]
long <- data.frame(
  person = each$idstud, item = items, rater = each$rater, response = c(t(data.ratings1[items]))
)
write.csv(long, "essay_ratings.csv", row.names = FALSE, quote = FALSE)
