"""Classifiers: curves with one score for each class."""
