"""Ways in for other languages. Each ends in the core dialects, with the user's source locations."""
