"""`make soak`: whystop under load, and with its Collector in trouble. All of it runs on loopback."""
