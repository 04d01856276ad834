# Writes the files in this folder: R's packages at their defaults, on data/raschdat1.csv.
# Run from the repository's root. A package that is not installed is passed over.

x <- read.csv("data/raschdat1.csv", row.names = 1)
save <- function(name, value) write.csv(value, file.path("notebooks/r_output", name))
has <- function(package) requireNamespace(package, quietly = TRUE)

if (has("eRm")) {
  save("erm.csv", coef(eRm::RM(x)))
}
if (has("psychotools")) {
  save("psychotools.csv", coef(psychotools::raschmodel(x)))
}
if (has("TAM")) {
  marginal <- TAM::tam.mml(x)
  save("tam_mml.csv", marginal$xsi)
  save("tam_wle.csv", TAM::tam.wle(marginal)[c("pid", "theta", "error")])
  save("tam_jml.csv", TAM::tam.jml(x)$item1)
}
if (has("mirt")) {
  save("mirt.csv", mirt::coef(mirt::mirt(x, 1, "Rasch"), simplify = TRUE)$items)
  save("mirt_2pl.csv", mirt::coef(mirt::mirt(x, 1, "2PL"), simplify = TRUE)$items)
}
