site_name: oobforest
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions: [tables, pymdownx.superfences, pymdownx.highlight]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
nav:
  - index.md
  - tutorial.md
  - Guides:
      - guides/command-line.md
      - guides/report.md
      - guides/audit.md
      - guides/groups-and-time.md
      - guides/auto.md
      - guides/tuning.md
      - guides/explaining.md
      - guides/importance.md
      - guides/dependence.md
      - guides/proximity.md
      - guides/selection.md
      - guides/decisions.md
      - guides/quantiles.md
      - guides/survival.md
      - guides/bagging.md
      - guides/saving.md
      - guides/dask.md
  - Reference:
      - differences.md
      - api.md
      - architecture.md
      - benchmarks.md
      - validation.md
