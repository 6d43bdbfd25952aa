"""Tests that need something optional skip on a laptop, but CI must run them."""

import os

import pytest


def require(available, reason):
    if available:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI must run this test: {reason}")
    pytest.skip(reason)
