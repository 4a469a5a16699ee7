"""`import whystop.auto` turns whystop on."""

from whystop.runtime.activation import instrument

instrument()
