"""RQ jobs, their scheduler, and the processes that `pm up` runs. Redis holds nothing that cannot be rebuilt."""
