"""Checks for leaked training data."""

from pytest_ecgen.metrics.check import Check
from pytest_ecgen.metrics.privacy.copies import CopiesMetric
from pytest_ecgen.metrics.privacy.membership import MembershipMetric
from pytest_ecgen.metrics.privacy.reidentification import ReidentificationMetric

PRIVACY_CHECKS: tuple[type[Check], ...] = (CopiesMetric, MembershipMetric, ReidentificationMetric)
"""A set that fails one of these is never accepted, and never ranks first."""
PRIVACY_CHECK_NAMES = tuple(check.name for check in PRIVACY_CHECKS)
