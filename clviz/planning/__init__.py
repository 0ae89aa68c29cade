"""Resolves a spec against a manifest and a device, before anything runs."""
