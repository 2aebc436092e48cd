# Fits matrices in unmarked's format on a running service, and reads the draws into posterior.
#
#   install.packages(c("httr2", "posterior"))
#   Rscript examples/from_unmarked.R
#
# OCCUPANCY_URL and OCCUPANCY_API_KEY give the service's URL and, if it requires one, an API key.
# With an unmarkedFrame of your own: upload(getY(umf), siteCovs(umf), obsCovs(umf)).

library(httr2)

service_url <- sub("/+$", "", Sys.getenv("OCCUPANCY_URL", "http://localhost:8000"))

send_request <- function(path, body = NULL) {
  http_request <- request(paste0(service_url, path)) |>
    req_retry(max_tries = 5) |>
    req_error(body = function(response) resp_body_json(response, check_type = FALSE)$detail)
  key <- Sys.getenv("OCCUPANCY_API_KEY")
  if (nzchar(key)) http_request <- req_auth_bearer_token(http_request, key)
  if (!is.null(body)) {
    # By default, jsonlite rounds to four digits, and sends a data frame's row names as site ids.
    json <- jsonlite::toJSON(body, auto_unbox = TRUE, digits = NA, na = "null", rownames = FALSE)
    http_request <- http_request |>
      req_body_raw(enc2utf8(as.character(json)), "application/json") |>
      req_headers(`Idempotency-Key` = paste(openssl::rand_bytes(16), collapse = ""))
  }
  req_perform(http_request)
}

request_json <- function(path, body = NULL) resp_body_json(send_request(path, body), simplifyVector = TRUE)

# Drops the attributes that scale() adds, and prefixes numeric factor levels so that they are read as categories.
convert_column <- function(column, name) {
  has_numeric_levels <- is.factor(column) && !anyNA(suppressWarnings(as.numeric(levels(column))))
  if (has_numeric_levels) levels(column) <- paste0(name, levels(column))
  if (is.numeric(column)) as.vector(column) else as.character(column)
}

# Rows are matched by their order, as in unmarked.
upload <- function(y, site_covs = NULL, obs_covs = NULL) {
  if (is.data.frame(obs_covs)) {
    # An unmarkedFrame stores each as one long column, in site-major order.
    obs_covs <- lapply(Map(convert_column, obs_covs, names(obs_covs)), matrix, nrow = nrow(y), byrow = TRUE)
  }
  tables <- list(histories = as.matrix(y))
  if (length(site_covs)) {
    ids <- tolower(names(site_covs)) == "site"
    names(site_covs)[ids] <- paste0(names(site_covs)[ids], "_name")
    tables$sites <- lapply(Map(convert_column, site_covs, names(site_covs)), I)
  }
  for (name in names(obs_covs)) tables[[paste0("visit_covariate.", name)]] <- as.matrix(obs_covs[[name]])
  dataset <- request_json("/v1/datasets", tables)
  message(paste(dataset$notes, collapse = "\n"))
  dataset
}

# Submits a fit or an analysis, and polls until it finishes.
run_job <- function(path, body) {
  response <- send_request(paste0(path, "?wait=30"), body)
  job <- resp_body_json(response, simplifyVector = TRUE)
  while (job$status %in% c("queued", "running")) {
    job <- request_json(paste0(resp_header(response, "Location"), "?wait=30"))
  }
  if (job$status != "succeeded") stop("The job ", job$status, ". ", job$error$message)
  if (!job$usable) {
    findings <- if (is.null(job$result$verdict)) job$result$findings else job$result$verdict$findings
    warning("Do not rely on these estimates. ", paste(findings$message, collapse = " "), call. = FALSE)
  }
  job
}

# `model` and `request` take any further fields, as in request = list(missing = "drop").
fit <- function(dataset, ..., family = "occupancy", method = "nuts", model = list(), request = list()) {
  formulas <- lapply(list(...), function(formula) paste(deparse(formula, 500), collapse = " "))
  model$family <- family
  if (length(formulas)) model$formulas <- formulas
  run_job("/v1/fits", modifyList(list(dataset = dataset$id, model = model, method = list(name = method)), request))
}

draws <- function(fitted) {
  text <- resp_body_string(send_request(paste0("/v1/fits/", fitted$id, "/draws?format=csv")), "UTF-8")
  posterior::as_draws_df(read.csv(text = text, check.names = FALSE))
}

# The example runs only under Rscript, so source() defines the functions without running it.
if (sys.nframe() == 0) {
  set.seed(1)
  site_count <- 300
  visit_count <- 4
  site_covs <- data.frame(forest = runif(site_count, -1, 1), soil = factor(sample(1:2, site_count, TRUE)))
  obs_covs <- list(wind = matrix(rnorm(site_count * visit_count), site_count))
  occupied <- rbinom(site_count, 1, plogis(0.3 + 1.5 * site_covs$forest))
  y <- matrix(rbinom(site_count * visit_count, 1, occupied * plogis(0.2 - 0.7 * obs_covs$wind)), site_count)
  y[sample(length(y), 60)] <- NA

  dataset <- upload(y, site_covs, obs_covs)
  fitted <- fit(dataset, occupancy = ~ forest + soil, detection = ~wind)
  summary <- posterior::summarise_draws(draws(fitted), "mean", "sd", "rhat", "ess_bulk")
  print(as.data.frame(summary), digits = 3)

  grid <- data.frame(forest = c(-1, 0, 1), soil = "soil1")
  predicted <- run_job(paste0("/v1/fits/", fitted$id, "/predictions"), list(rows = grid))
  print(cbind(grid, predicted$result$rows[c("estimate", "lower", "upper")]), digits = 2)
  message("The report is at ", service_url, "/fits/", fitted$id)
}
