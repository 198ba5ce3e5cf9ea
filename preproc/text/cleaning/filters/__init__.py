"""The filters of `clean`. ../filter.py has their interface, and ../registry.py lists them."""
