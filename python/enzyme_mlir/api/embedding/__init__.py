"""Differentiation inside someone else's compiler: their Context, their module, their PassManager."""
