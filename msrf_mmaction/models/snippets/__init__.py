"""The small recipe's network: a frozen image model and optical flow, pooled into statistics.

A snippet is three frames: a key frame, with one shortly before it and one shortly after it. The
image model sees only the key frame, and the optical flow between the three shows what moves.
"""

from .backbone import SnippetBackbone
from .head import StatisticsHead
from .recognizer import SnippetRecognizer
from .timm_encoder import TimmEncoder
from .zoo_encoder import ZooEncoder

__all__ = ['SnippetBackbone', 'SnippetRecognizer', 'StatisticsHead', 'TimmEncoder', 'ZooEncoder']
