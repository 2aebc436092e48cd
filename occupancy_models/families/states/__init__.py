"""State processes: the only code that marginalises or samples latent states."""
