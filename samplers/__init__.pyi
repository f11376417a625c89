from .design import Design as Design
from .design import Factor as Factor
