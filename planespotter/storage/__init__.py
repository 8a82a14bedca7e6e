"""URIs, atomic writes and locks, on a disk or in a bucket."""
