# Rscript run.R BASELINE.R JOB.json SEED OUTPUT
# BASELINE.R defines prepare_fit(), which is not timed and returns the function to time. That function returns
# a matrix with one row per draw. OUTPUT receives the seconds, the column count and then the rows, as doubles.
arguments <- commandArgs(trailingOnly = TRUE)
job <- jsonlite::fromJSON(arguments[2])
seed <- as.integer(arguments[3])
set.seed(seed)

state_matrix <- with(job$arrays$state_matrix, array(values, dim))
visit_matrix <- with(job$arrays$visit_matrix, array(values, dim))
y <- with(job$arrays$detections, array(values, dim))
y[job$arrays$is_surveyed$values == 0] <- NA
site_index <- if (!is.null(job$arrays$site_index)) job$arrays$site_index$values + 1
species_count <- dim(y)[1]

# Formula interfaces add their own intercept.
state_covariates <- setNames(data.frame(state_matrix[, -1]), paste0("x", 2:ncol(state_matrix)))
slope_indices <- seq_len(dim(visit_matrix)[3])[-1]
visit_covariates <- setNames(lapply(slope_indices, function(k) visit_matrix[, , k]), sprintf("w%d", slope_indices))

# The service lists all of one species' coefficients before the next species'.
order_by_species <- function(draws) draws[, order(rep(seq_len(species_count), length.out = ncol(draws)))]

source(arguments[1])
run_fit <- prepare_fit()
seconds <- system.time(draws <- run_fit())[["elapsed"]]
writeBin(c(seconds, ncol(draws), t(draws)), arguments[4])
