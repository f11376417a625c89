from .errors import InputError as InputError
from . import datasets as datasets
