"""Exact path-dependent SHAP values.

Let a row follow each column of a path with probability t, and otherwise go each way with that way's share of
the training weight. A column's SHAP value is the integral, over t from 0 to 1, of how much the expected leaf
gains when that column is followed for certain and not ignored. The integrand is a polynomial, so a few
Gauss-Legendre points give the integral exactly.
"""
