"""Moving batches: the embedded runtime, the Faust worker, topics and metrics."""
