from .base import Finder as Finder
from .finder import NegativeLinkFinder as NegativeLinkFinder
from .forum import Forum as Forum
from .mixture import MIN_LINKED_PAIRS as MIN_LINKED_PAIRS
from .polarity import PolarityScorer as PolarityScorer
from .sabt import NaiveBayesFinder as NaiveBayesFinder, SABTFinder as SABTFinder
from .samples import add_negative_edges as add_negative_edges
