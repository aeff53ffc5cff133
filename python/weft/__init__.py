"""Expression graphs with automatic differentiation, and a translation toolkit built on them."""

from . import _methods  # noqa: F401
from . import inits as inits
from . import nn as nn
from . import optim as optim
from ._aliases import *  # noqa: F403
from ._custom import custom_gradient as custom_gradient
from ._custom import numpy_operator as numpy_operator
from ._generator import Generation as Generation
from ._generator import Generator as Generator
from ._mathematics import *  # noqa: F403
from ._native import toolkit as _toolkit
from ._native.graph import Error as Error
from ._native.graph import Expr as Expr
from ._native.graph import Graph as Graph
from ._native.graph import Plan as Plan
from ._native.graph import available_gpus as available_gpus
from ._native.operators import *  # noqa: F403
from ._shapes import *  # noqa: F403
from ._training import train as train
from ._translator import Score as Score
from ._translator import Translation as Translation
from ._translator import Translator as Translator

__version__: str = _toolkit.version()
Error.__module__ = __name__
