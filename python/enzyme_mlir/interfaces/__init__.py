"""What a derivative rule is written against. The rules themselves are in `rules/`.

registry   the table from an op or a callee to its model
facts      the calls by which a model tells the analyses what its op does
terms      the symbolic expressions of elementwise rules
values     zeros and sums of any type
"""
