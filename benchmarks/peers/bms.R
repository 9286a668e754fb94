suppressMessages(library(BMS))
table <- read.csv(commandArgs(TRUE)[1])
fit <- bms(table, g = "UIP", mprior = "uniform", mcmc = "enumerate", user.int = FALSE)
cat(format(coef(fit)["x2", "PIP"], digits = 15))
