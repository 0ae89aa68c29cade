"""Turns the files that users write (kernels, manifests, data) into a `Program`. Runs none of them."""
