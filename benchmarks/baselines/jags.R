# Textbook models with explicit latent states. Building the graph is not timed.
suppressMessages(library(rjags))
load.module("glm", quiet = TRUE)

ONE_SPECIES <- "
for (k in 1:K) {
  mu[k] ~ dnorm(0, precision)
  b[1, k] <- mu[k]
}"
COMMUNITY <- "
for (k in 1:K) {
  mu[k] ~ dnorm(0, precision)
  tau[k] ~ dgamma(0.1, 0.1)
  sd[k] <- 1 / sqrt(tau[k])
  for (s in 1:S) { b[s, k] ~ dnorm(mu[k], tau[k]) }
}"
# With correlated intercepts, and no covariates of detection.
FLAT_COMMUNITY <- "
rho ~ dunif(-1, 1)
mu[1] ~ dlogis(0, 1)
mu[K] ~ dlogis(0, 1)
for (k in 2:P) { mu[k] ~ dunif(-5, 5) }
for (k in 1:K) { sd[k] ~ dunif(0, 5) }
for (s in 1:S) {
  for (k in 1:P) { b[s, k] ~ dnorm(mu[k], pow(sd[k], -2)) }
  b[s, K] ~ dnorm(mu[K] + rho * sd[K] / sd[1] * (b[s, 1] - mu[1]), pow(sd[K], -2) / (1 - rho^2))
}"
SITES <- "
tau ~ dgamma(0.1, 0.1)
sd <- 1 / sqrt(tau)
for (j in 1:max(site)) { effect[j] ~ dnorm(0, tau) }"
STATES <- "
for (s in 1:S) { for (i in 1:N) {
  logit(psi[s, i]) <- inprod(X[i, ], b[s, 1:P]) %s
  z[s, i] ~ dbern(psi[s, i])
} }"
VISITS <- "
for (s in 1:S) { for (v in 1:V) {
  logit(p[s, v]) <- inprod(W[v, ], b[s, (P + 1):K])
  y[s, v] ~ dbern(z[s, state[v]] * p[s, v])
} }"
# With exchangeable visits, a binomial count per site is much faster.
COUNTS <- "
for (s in 1:S) {
  logit(p[s]) <- b[s, K]
  for (i in 1:N) { y[s, i] ~ dbin(z[s, i] * p[s], visits[i]) }
}"

prepare_fit <- function() {
  surveyed <- which(!is.na(y[1, , ]))
  data <- list(S = species_count, N = dim(y)[2], X = state_matrix, P = ncol(state_matrix))
  data$K <- data$P + dim(visit_matrix)[3]
  data$site <- site_index
  counts <- apply(y, 1:2, sum, na.rm = TRUE)
  data <- c(data, if (job$has_flat_priors) {
    list(y = counts, visits = rowSums(!is.na(y[1, , ])))
  } else {
    list(
      y = matrix(y, species_count)[, surveyed, drop = FALSE], V = length(surveyed), state = row(y[1, , ])[surveyed],
      W = matrix(visit_matrix, ncol = dim(visit_matrix)[3])[surveyed, ], precision = job$prior_sd^-2
    )
  })
  model_text <- c(
    "model {", if (job$has_flat_priors) FLAT_COMMUNITY else if (species_count > 1) COMMUNITY else ONE_SPECIES,
    if (!is.null(site_index)) SITES, sprintf(STATES, if (is.null(site_index)) "" else "+ effect[site[i]]"),
    if (job$has_flat_priors) COUNTS else VISITS, "}"
  )
  inits <- list(z = 1 * (counts > 0), .RNG.name = "base::Mersenne-Twister", .RNG.seed = seed)
  model <- jags.model(textConnection(model_text), data, inits, n.adapt = 0, quiet = TRUE)
  monitored <- c("mu", if (species_count > 1 || !is.null(site_index)) "sd", if (species_count > 1) "b")
  function() {
    burn_in <- job$iteration_count %/% 10
    update(model, burn_in, progress.bar = "none")
    adapt(model, 0, end.adaptation = TRUE)
    draws <- jags.samples(model, monitored, job$iteration_count - burn_in, progress.bar = "none")
    draws <- lapply(draws, function(values) t(matrix(values, ncol = job$iteration_count - burn_in)))
    cbind(draws$mu, draws$sd, if (species_count > 1) order_by_species(draws$b))
  }
}
