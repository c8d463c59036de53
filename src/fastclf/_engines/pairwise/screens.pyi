from fastclf._engines.pairwise.measure import Measure
from fastclf._engines.pairwise.sketches import Sketch
from fastclf._engines.rows import Rows

class Screen: ...

class DenseScreen(Screen):
    def __init__(self, sketch: Sketch, capacity: int) -> None: ...

class SparseScreen(Screen):
    def __init__(self, rows: Rows, measure: Measure, lanes: Rows, capacity: int) -> None: ...
