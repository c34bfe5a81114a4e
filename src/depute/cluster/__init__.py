"""Runs advanced by worker processes, with Temporal for the queue, the timers and the retries."""
