"""What the recipes in pipelines/ share: a finished cohort's tables, and the design that a formula makes of them."""
