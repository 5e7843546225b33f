# Called by survival_peers.py: Rscript survival.R PEER TREES LEAF THREADS FOLDER...
# Each folder holds train.csv (event, time, columns) and perhaps test.csv and times.csv.
arguments <- commandArgs(TRUE)
peer <- arguments[1]
trees <- as.integer(arguments[2])
leaf <- as.integer(arguments[3])
threads <- as.integer(arguments[4])
options(rf.cores = threads, mc.cores = 1)
library(peer, character.only = TRUE)

fit <- function(train) {
  if (peer == "grf") {
    survival_forest(train[-(1:2)], train$time, train$event, num.trees = trees, min.node.size = leaf,
                    fast.logrank = TRUE, num.threads = threads, seed = 1)
  } else {
    rfsrc(Surv(time, event) ~ ., train, ntree = trees, nodesize = leaf, seed = -1)
  }
}

# Each row's risk, and its survival at the times.
answer <- function(model, test, times) {
  if (peer == "grf") {
    said <- predict(model, test, prediction.type = "Nelson-Aalen", num.threads = threads)
    risk <- rowSums(-log(said$predictions))
    curves <- predict(model, test, num.threads = threads)$predictions
    steps <- said$failure.times
  } else {
    said <- predict(model, test)
    risk <- said$predicted
    curves <- said$survival
    steps <- said$time.interest
  }
  cbind(risk, cbind(1, curves)[, findInterval(times, steps) + 1])
}

for (folder in arguments[-(1:4)]) {
  read <- function(name) read.csv(file.path(folder, name))
  train <- read("train.csv")
  start <- Sys.time()
  model <- fit(train)
  cat(as.numeric(Sys.time() - start, units = "secs"), file = file.path(folder, "seconds"))
  if (file.exists(file.path(folder, "test.csv"))) {
    said <- answer(model, read("test.csv"), read("times.csv")$time)
    write.csv(said, file.path(folder, "answers.csv"), row.names = FALSE)
  }
}
