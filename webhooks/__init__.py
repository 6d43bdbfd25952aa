"""Takes in GitHub's webhooks: verifies each, records the work that it calls for, and queues it."""
