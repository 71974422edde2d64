"""Building, walking and editing IR, and the facts about it that every layer shares. Nothing here differentiates."""
