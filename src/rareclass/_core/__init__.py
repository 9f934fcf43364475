"""What every layer shares: array types, errors, labels, containers, threads and progress."""
