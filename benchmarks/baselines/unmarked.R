# occu with its defaults, which include standard errors. Building its data frame is not timed.
suppressMessages(library(unmarked))

prepare_fit <- function() {
  frame <- unmarkedFrameOccu(y[1, , ], state_covariates, visit_covariates)
  formula_sides <- lapply(
    list(visit_covariates, state_covariates), function(covariates) paste(names(covariates), collapse = " + ")
  )
  function() rbind(coef(occu(as.formula(paste("~", formula_sides, collapse = " ")), frame)))
}
