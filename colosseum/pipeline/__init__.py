"""Takes many records to their findings: the scheduler, and the workers that solve."""
