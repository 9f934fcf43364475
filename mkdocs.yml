site_name: rareclass
site_description: Classification for when the class that matters is rare
site_dir: build/manual
use_directory_urls: false # so that the pages open from disk

theme:
  name: material
  font: false # system fonts: nothing is fetched
  features: [content.code.copy, navigation.footer, navigation.sections]

nav:
  - index.md
  - Worked examples:
      - Fraud and a review budget: examples/fraud.md
      - A clinical model: examples/clinical.md
      - Comparing resamplers: examples/resamplers.md
  - Build and use a model:
      - train.md
      - thresholds.md
      - predict.md
      - reasons.md
  - Check the data or a model:
      - diagnose.md
      - evaluate.md
      - figures.md
  - Improve a pipeline:
      - decisions.md
      - imbalanced-learn.md
  - Resample and compare:
      - choosing.md
      - resample.md
      - compare.md
      - statistics.md
      - plots.md
  - Bring your data:
      - files.md
      - tables.md
      - large-tables.md
      - cluster.md
  - Understand a method:
      - model.md
      - herding.md
      - radial.md
      - random-walk.md
  - See the evidence:
      - performance.md
      - paper-rbu.md
      - paper-irwm.md
  - Reference:
      - command.md
      - api.md
      - terms.md
      - architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      custom_templates: docs/.templates
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            # As in scikit-learn, a class's docstring describes its constructor, and may omit types.
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            merge_init_into_class: true
            filters: ["!^_"]
            inherited_members: true
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
