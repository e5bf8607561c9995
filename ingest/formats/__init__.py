"""One module for each format. `json_readers` and `table_formats` list them."""
