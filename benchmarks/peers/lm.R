suppressMessages(library(data.table))
cat(format(coef(lm(y ~ ., fread(commandArgs(TRUE)[1])))[["x1"]], digits = 15))
