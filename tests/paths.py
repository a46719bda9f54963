"""The two ways to compute features: the Program, and torch, which is the reference."""

import pytest

import sightword as sw
from sightword.runtime.extract import extract
from sightword.runtime.network import features_in_torch


def in_torch(graph, images):
    return features_in_torch(sw.Network(graph), images)


PATHS = [in_torch, extract]
both_paths = pytest.mark.parametrize("path", PATHS)
