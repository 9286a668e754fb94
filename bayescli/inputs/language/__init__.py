"""The text of `bayescli model`: `parser` makes statements of it, and `binding` a model of those."""
