"""What untyped memory holds, and how its accesses become typed ones."""
