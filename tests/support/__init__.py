"""Servers, receivers and models that the tests share."""
