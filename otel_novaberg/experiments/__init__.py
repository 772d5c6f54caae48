"""Measures what an intention does: paired runs, seasons, and the calibration of the window."""

from otel_novaberg.experiments.calibration import Calibration, calibrate
from otel_novaberg.experiments.host import ReferenceMoved
from otel_novaberg.experiments.paired import experiment
from otel_novaberg.experiments.report import Effect, Report, Verdict
from otel_novaberg.experiments.seasons import Season, season

__all__ = [
    "Calibration",
    "Effect",
    "ReferenceMoved",
    "Report",
    "Season",
    "Verdict",
    "calibrate",
    "experiment",
    "season",
]
