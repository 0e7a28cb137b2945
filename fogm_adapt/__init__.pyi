from . import datasets as datasets
from .errors import DivergenceError as DivergenceError
from .errors import InputError as InputError
from .models import LinearModel as LinearModel
from .models import MultiOutputModel as MultiOutputModel
