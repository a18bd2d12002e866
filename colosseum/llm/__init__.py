"""The one model client: retries, limits, cache, budget and usage."""
