# The point estimate of a zero-inflated negative binomial model with groups.
suppressMessages(library(glmmTMB))
rows <- read.csv(commandArgs(TRUE)[1])
fit <- glmmTMB(count ~ x + kind + (1 | site), rows, nbinom2, ziformula = ~kind)
cat(fixef(fit)$cond["x"])
