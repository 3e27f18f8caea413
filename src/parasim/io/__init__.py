"""Files, tables and quantities, as people save and type them."""
