"""SHAP values in the user's terms. Only `explain` and `pipelines` import scikit-learn."""
