"""`make demo`: a job loses a slice and recovers, told from what the API shows."""
