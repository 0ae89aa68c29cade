"""Proposes a manifest for a bare kernel: preprocess, read the signature, follow the body, then size the launch."""
