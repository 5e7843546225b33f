# Called by quantiles.py, with a folder that holds train.csv and test.csv. The target is the last column.
arguments <- commandArgs(TRUE)
folder <- arguments[1]
threads <- as.integer(arguments[2])
levels <- as.numeric(arguments[-(1:2)])
train <- as.matrix(read.csv(file.path(folder, "train.csv"), header = FALSE))
new <- as.matrix(read.csv(file.path(folder, "test.csv"), header = FALSE))
X <- train[, -ncol(train), drop = FALSE]
y <- train[, ncol(train)]
invisible(lapply(c("ranger", "grf"), loadNamespace))

peers <- list(
  ranger = function() {
    forest <- ranger::ranger(x = X, y = y, num.trees = 100, quantreg = TRUE, num.threads = threads, seed = 1)
    predict(forest, new, type = "quantiles", quantiles = levels, num.threads = threads)$predictions
  },
  grf = function() {
    forest <- grf::quantile_forest(X, y, num.trees = 100, num.threads = threads, seed = 1)
    predict(forest, new, quantiles = levels, num.threads = threads)$predictions
  })
for (name in names(peers)) {
  seconds <- system.time(found <- peers[[name]](), gcFirst = FALSE)[["elapsed"]]
  writeBin(c(seconds, t(found)), file.path(folder, name))
}
