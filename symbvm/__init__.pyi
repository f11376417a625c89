from . import datasets as datasets
from . import testing as testing
from .errors import InputError as InputError
from .symbolic import Density as Density
from .symbolic import cluster_information as cluster_information
from .symbolic import cross_information as cross_information
from .symbolic import expected_log_ratio as expected_log_ratio
from .verification import verify as verify
