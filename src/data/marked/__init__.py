"""Pictures with marks on the things to be found in them."""
