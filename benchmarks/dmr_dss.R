# The peer of dmr.py: DSS as its manual has it for whole-genome data, from reading the files to writing regions.
suppressMessages(library(DSS))
files <- list.files(commandArgs(TRUE)[1], "^(case|control)_.*cov$", full.names = TRUE)
names <- basename(files)
samples <- lapply(files, function(file) {
  rows <- read.delim(file, header = FALSE, colClasses = c("character", "integer", "NULL", "NULL", "integer", "integer"))
  data.frame(chr = rows[[1]], pos = rows[[2]], N = rows[[3]] + rows[[4]], X = rows[[3]])
})
is_case <- startsWith(names, "case")
tests <- DMLtest(makeBSseqData(samples, names), names[is_case], names[!is_case], smoothing = TRUE, ncores = 1)
write.table(callDMR(tests, p.threshold = 0.01))
