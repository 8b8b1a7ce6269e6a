"""The engine with no broker: RocksDB is the log. `replay` drives it from a file, and `live` from a server."""
