"""The `__enzyme_*` calls, as `enzyme` ops."""
