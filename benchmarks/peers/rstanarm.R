suppressMessages(library(rstanarm))
table <- read.csv(commandArgs(TRUE)[1])
fit <- stan_glm(y ~ ., binomial(), table, refresh = 0, seed = 1)
cat(mean(as.matrix(fit)[, "x1"]))
