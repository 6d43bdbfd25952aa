"""One file for each framework, which says what its calls mean. `catalog` lists them."""
