class InfiniteCell(ValueError):
    pass
