"""The runtime on Kafka: topics, the worker and its commit, and metrics."""
