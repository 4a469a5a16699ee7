"""The code behind the JSON files beside it. `make generate` writes them."""
