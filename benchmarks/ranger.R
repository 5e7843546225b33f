# Called by peers.py.
library(ranger)
arguments <- commandArgs(TRUE)
asked <- as.list(setNames(as.integer(arguments[-(1:2)]),
                          c("rows", "columns", "train", "classify", "trees", "mtry", "depth", "leaf", "threads")))
input <- file(file.path(arguments[1], "in"), "rb")
X <- matrix(readBin(input, "double", asked$rows * asked$columns), asked$rows,
            dimnames = list(NULL, paste0("x", seq_len(asked$columns))))
y <- readBin(input, "double", asked$rows)
weights <- readBin(input, "double", asked$train)
if (asked$classify) y <- factor(y)
old <- X[seq_len(asked$train), ]
new <- X[-seq_len(asked$train), ]

megabytes <- function(field) as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1000
best_time <- function(work) {
  times <- c()
  while (sum(times) < 1) {
    start <- Sys.time()
    result <- work()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  list(seconds = min(times), result = result)
}

invisible(gc())
cat("5", file = "/proc/self/clear_refs")
start <- megabytes("VmRSS")
# This version's min.node.size limits the node that is split, so twice the leaf size is its nearest match.
fit <- best_time(function() ranger(
  x = old, y = y[seq_len(asked$train)], num.trees = asked$trees, mtry = asked$mtry, max.depth = asked$depth,
  min.node.size = 2 * asked$leaf - 1, case.weights = if (any(weights != 1)) weights, importance = arguments[2],
  num.threads = asked$threads, seed = 1, verbose = FALSE))
memory <- megabytes("VmHWM") - start
answer <- best_time(function() predict(fit$result, new, num.threads = asked$threads)$predictions)
writeBin(c(fit$seconds, answer$seconds, memory, length(serialize(fit$result, NULL, xdr = FALSE)) / 1e6,
           as.numeric(as.character(answer$result))), file.path(arguments[1], "out"))
