"""Turns the values at a matched call into the requests that it can send, and into its links."""
