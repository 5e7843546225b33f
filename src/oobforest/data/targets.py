from oobforest.compiled.buffers import Floats
from oobforest.compiled.structs import Struct
class Response(Struct):
    values: Floats
    outputs: int
    classes: int
    width: int
