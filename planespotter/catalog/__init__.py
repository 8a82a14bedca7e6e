"""Listing scenes: folders, lists and STAC, with vendors' conventions and dates."""
