"""Any array of images to the one form."""
