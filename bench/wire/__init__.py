"""Each protocol that providers speak: how a request is written in it, and how a reply is read."""
