"""The calling conventions, the sweeps, and the cache of derivative functions."""
