# SPDX-License-Identifier: MIT
"""The compatibility test: what a release published, against what this build does."""
