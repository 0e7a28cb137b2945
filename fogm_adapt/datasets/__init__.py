"""Seeded scenes and real recordings."""

from fogm_adapt.datasets.download import Recording, fetch, registry
from fogm_adapt.datasets.fir import Sounds, disturbed_scenes, real_scenes, synthetic_scenes
from fogm_adapt.datasets.plants import arx_scenes, iir_scenes, varied_arx_scenes
from fogm_adapt.datasets.recordings import SAMPLE_RATE, demo_speech, excerpt, read_recording
from fogm_adapt.datasets.scene import Scene

__all__ = [
    "SAMPLE_RATE",
    "Recording",
    "Scene",
    "Sounds",
    "arx_scenes",
    "demo_speech",
    "disturbed_scenes",
    "excerpt",
    "fetch",
    "iir_scenes",
    "read_recording",
    "real_scenes",
    "registry",
    "synthetic_scenes",
    "varied_arx_scenes",
]
