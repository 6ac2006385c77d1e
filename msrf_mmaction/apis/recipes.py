"""The recipes of `msrf prepare`, apart from its code so that its help needs no torch."""

RECIPES = ('small', 'full')
SMALL_DATASET = 20_000  # training videos; with more, the whole network is worth training
IMBALANCE = 3  # classes are imbalanced if the largest is this many times the size of the smallest
