"""Saved results to tables, figures and pages. Computes no statistic."""
