from . import datasets as datasets
from .errors import DivergenceError as DivergenceError
from .errors import InputError as InputError
