"""Services made of real minutes of traffic, with ordinary days and incidents laid over them."""
