# uv run --group docs mkdocs serve
site_name: Colosseum
use_directory_urls: false
theme:
  name: mkdocs
  color_mode: auto
  # Its highlighter would be fetched from another site.
  highlightjs: false
plugins: [search]
markdown_extensions:
  - toc: {permalink: "#"}
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Start: [first-study.md, worked-example.md, glossary.md]
  - Guides:
      - compare-models.md
      - weekly-audit.md
      - your-agents.md
      - inspect.md
      - defences.md
      - investigate.md
      - own-tasks.md
      - live.md
      - models.md
      - judges.md
      - studies.md
      - extending.md
  - Games: [team-tasks.md, review.md, markets.md, benchmarks-and-litmus.md, negotiation.md]
  - Background: [method.md, evidence.md, architecture.md, formats.md]
  - Reference:
      - Settings: reference/settings.md
      - Commands: reference/commands.md
      - Python: reference/python.md
      - Columns: reference/columns.md
