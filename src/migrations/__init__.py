"""What earlier releases stored, brought to the present form. Imported only when one is met."""
