"""Tables: their cells, the role of each column, and the images in them."""
