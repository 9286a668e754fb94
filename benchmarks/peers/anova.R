# The log Bayes factor of the factor a alone, and the largest error among all the models.
suppressMessages(library(BayesFactor))
words <- commandArgs(trailingOnly = TRUE)
formula <- as.formula(words[1])
rows <- read.csv(words[2], stringsAsFactors = TRUE)
set.seed(1)
random <- if ("id" %in% all.vars(formula)) "id"
found <- extractBF(anovaBF(formula, rows, whichRandom = random, progress = FALSE), logbf = TRUE)
cat(found[rownames(found) %in% c("a", "a + id"), "bf"], max(found$error))
