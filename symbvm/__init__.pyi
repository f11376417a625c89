from .errors import InputError as InputError
from . import datasets as datasets
from . import testing as testing
from .verification import verify as verify
