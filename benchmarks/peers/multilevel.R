# Arguments: lmer, glmer or a family, a formula, a CSV file, and the coefficient to print.
words <- commandArgs(TRUE)
rows <- read.csv(words[3], stringsAsFactors = TRUE)
model <- as.formula(words[2])
if (words[1] == "lmer") {
  cat(lme4::fixef(lme4::lmer(model, rows))[[words[4]]])
} else if (words[1] == "glmer") {
  cat(lme4::fixef(lme4::glmer(model, rows, binomial))[[words[4]]])
} else {
  suppressMessages(library(rstanarm))
  said <- capture.output(
    fit <- suppressWarnings(stan_glmer(model, rows, words[1], cores = 2, seed = 1, refresh = 0))
  )
  cat(mean(as.matrix(fit)[, words[4]]))
}
