"""Oclgrind: finding it, reading its log, and judging its reports."""
