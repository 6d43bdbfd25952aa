"""The command line, the operator's settings, and the wiring of the server and its workers."""
