# PGOcc or msPGOcc, with the default burn-in of a tenth. Seasons are stacked, which is the same model.
suppressMessages(library(spOccupancy))
options(warn = -1) # lme4 warns about functions that have moved

prepare_fit <- function() {
  normal_prior <- list(mean = 0, var = job$prior_sd^2)
  variance_prior <- list(a = 0.1, b = 0.1)
  occupancy <- reformulate(c(names(state_covariates), if (!is.null(site_index)) "(1 | site)"))
  state_covariates$site <- site_index
  # Every state is stored with every draw, so long runs are thinned. The draws remain autocorrelated.
  thin <- ceiling(job$iteration_count / min(10000, 5e7 / prod(dim(y)[1:2])))
  draw_count <- ceiling(0.9 * job$iteration_count / thin)
  burn_in <- job$iteration_count %/% 10
  common_arguments <- list(
    occ.formula = occupancy, det.formula = reformulate(names(visit_covariates)),
    data = list(y = drop(y), occ.covs = state_covariates, det.covs = visit_covariates),
    n.samples = burn_in + draw_count * thin, n.burn = burn_in, n.thin = thin, verbose = FALSE
  )
  function() {
    if (species_count == 1) {
      priors <- list(beta.normal = normal_prior, alpha.normal = normal_prior, sigma.sq.psi.ig = variance_prior)
      fit <- do.call(PGOcc, c(common_arguments, list(priors = priors)))
      return(cbind(fit$beta.samples, fit$alpha.samples, if (!is.null(site_index)) sqrt(fit$sigma.sq.psi.samples)))
    }
    priors <- list(
      beta.comm.normal = normal_prior, alpha.comm.normal = normal_prior,
      tau.sq.beta.ig = variance_prior, tau.sq.alpha.ig = variance_prior
    )
    fit <- do.call(msPGOcc, c(common_arguments, list(priors = priors)))
    with(fit, cbind(
      beta.comm.samples, alpha.comm.samples, sqrt(tau.sq.beta.samples), sqrt(tau.sq.alpha.samples),
      order_by_species(cbind(beta.samples, alpha.samples))
    ))
  }
}
