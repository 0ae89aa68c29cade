"""Turns users' files (kernels, manifests, data) into a `Program`. Runs none of them."""
