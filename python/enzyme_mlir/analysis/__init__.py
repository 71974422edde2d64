"""What a function does with memory and which of its values carry derivatives. Nothing here edits IR."""
