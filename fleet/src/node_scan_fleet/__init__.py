"""Runs node-scan over many inputs on Ray, and writes Parquet. docs/fleet.md is the manual.

To follow a run, read `driver`, which hands out batches and commits them, and then `worker`, which scans one batch.
"""
