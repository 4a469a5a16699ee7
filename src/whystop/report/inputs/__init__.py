"""Where spans come from. Whatever their format, they leave this package as the records in `spans`."""
