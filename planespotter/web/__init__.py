"""The local server: a map for review, and detection over HTTP."""
