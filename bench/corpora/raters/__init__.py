"""Labels that several raters gave."""
