site_name: cohortpath
site_description: Modelling how people in dementia cohorts progress
use_directory_urls: false

theme:
  name: readthedocs
  highlightjs: false  # it would load from the network

validation:
  omitted_files: warn
  anchors: warn

nav:
  - index.md
  - first-study.md
  - Data:
      - your-data.md
      - adapters.md
      - preparation.md
  - Models:
      - models.md
      - forecasts.md
  - Evaluation:
      - evaluators.md
      - prediction-evaluators.md
      - atrophy.md
  - Studies:
      - config.md
      - running.md
  - Extending:
      - plugins.md
      - api.md
      - architecture.md
  - Evidence:
      - accuracy.md
      - speed.md
      - limits.md

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [corelib, registry]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_if_no_docstring: true
            show_bases: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
