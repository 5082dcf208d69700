"""Runs CPU-bound tasks in worker processes or on a cluster, within the resource limits of this process."""
