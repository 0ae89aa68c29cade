"""Proposes a manifest for a bare kernel.

It preprocesses the source, reads the signature, follows the body, and then sizes the launch.
"""
