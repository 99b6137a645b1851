"""Where a model fails: by difficulty, class and size, and mistake by mistake."""
